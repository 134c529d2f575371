"""The pipeline: the same stages as `dvc.yaml`, with the two encoding stages fanned out."""

from typing import Any

from kfp import dsl

from components.cache_latents import cache_latents
from components.codec import codec
from components.evaluate import evaluate
from components.fan_out import fan_out
from components.fetch import fetch
from components.ingest import ingest
from components.join import join
from components.prepare import prepare
from components.promote import promote as gate
from components.pseudo_label import pseudo_label
from components.register import register
from components.split import split
from components.train_stage1 import train_stage1
from components.train_stage2 import train_stage2
from pipelines.cluster import Cluster


def build(cluster: Cluster, default_params: str) -> Any:
    @dsl.pipeline(name="emb3dm")
    def pipeline(
        params: str = default_params,
        overrides: list[str] = [],  # noqa: B006 - kfp only records this default
        data: str = "",
        revision: str = "",
        state: str = cluster.state,
        shards: int = cluster.shards,
        promote: bool = True,
    ) -> None:
        """Train, evaluate and register an EM-B3DM dehazing model.

        Args:
            params: The content of params.yaml, as YAML or JSON.
            overrides: Changes to it, each of the form section.key=value.
            data: An s3:// prefix, a folder on the volume, or a DVC repository. Empty: the demo's data.
            revision: The repository's branch, tag or commit. Empty for other data.
            state: An s3:// prefix or a folder on the volume, for checkpoints and the split's history.
            shards: How many pods share latent caching, and pseudo-labelling.
            promote: Make the new model the champion, if it is better.
        """
        trainer = {"state": state, "processes": cluster.processes}
        planned = prepare(params=params, overrides=overrides, data=data, revision=revision, shards=shards, **trainer)
        plans = cluster.light(planned).set_caching_options(False).outputs

        def sharded(component: Any, name: str, output: str, **inputs: Any) -> Any:
            with dsl.ParallelFor(cluster.light(fan_out(plan=plans[name], shards=shards)).output) as plan:
                part = cluster.heavy(component(plan=plan, **inputs))
            return cluster.light(join(parts=dsl.Collected(part.outputs[output]))).output

        fetched = cluster.light(fetch(plan=plans["fetch"])).outputs
        catalog = cluster.light(ingest(plan=plans["ingest"], data=fetched["data"])).outputs["catalog"]
        divided = cluster.light(split(plan=plans["split"], catalog=catalog, history=fetched["history"])).output
        images = {"split": divided, "data": fetched["data"]}

        coder = cluster.training(codec(plan=plans["codec"], **images, **trainer)).output
        latents = sharded(cache_latents, "cache_latents", "latents", codec=coder, **images)
        stage1 = cluster.training(train_stage1(plan=plans["train_stage1"], latents=latents, **trainer)).output
        pseudo = sharded(pseudo_label, "pseudo_label", "pseudo", latents=latents, stage1=stage1)
        second = train_stage2(plan=plans["train_stage2"], latents=latents, pseudo=pseudo, **trainer)
        networks = {"codec": coder, "stage1": stage1, "stage2": cluster.training(second).output}

        results = cluster.heavy(evaluate(plan=plans["evaluate"], **images, **networks)).outputs
        # Never cached: the alias must move to this run's model even if an earlier run made it.
        registered = register(plan=plans["register"], catalog=catalog, split=divided, **networks, **results)
        cluster.light(registered).set_caching_options(False)
        with dsl.If(promote == True, "promote"):  # noqa: E712 - this builds kfp's condition
            decided = gate(plan=plans["promote"], registration=registered.output, **images)
            cluster.heavy(decided).set_caching_options(False)

    return pipeline
