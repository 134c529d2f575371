"""The bodies of the Kubeflow components.

Kubeflow reuses a step whose parameters and input artifacts it has seen, but looks at neither the
code in an image nor the bytes behind a path. So `prepare`, which is never cached, gives each step
a `plan` that holds its own parameters and a hash of its own code, and nothing else.
"""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from emb3dm import storage
from emb3dm.cluster.origins import Origin, check_state, resolve
from emb3dm.config.params import parse_params
from emb3dm.config.schema import Params, Promote, Section
from emb3dm.data.shards import Shard, join_shards
from emb3dm.errors import UserError
from emb3dm.files import PACKAGE, digest, file_digest, write_json
from emb3dm.processes import launch
from emb3dm.stages.call import call_stage, marking_failure, recipe_digest, trains
from emb3dm.stages.graph import PATHS, STAGES
from emb3dm.stages.sources import code_digest, imports_digest

if TYPE_CHECKING:
    from emb3dm.registry.tracking import PipelineRun

RUN_KEY = "EMB3DM_RUN_KEY"
"""The Kubeflow run's id comes in this variable: as a parameter, it would defeat the cache."""

NEEDS_GPU = "EMB3DM_NEEDS_GPU"
VOLUME_PATH = "/mnt/emb3dm"

GLUE = ("cluster/steps.py", "stages/call.py", "stages/graph.py", "data/shards.py")


class Artifact(Protocol):
    metadata: dict[str, Any]

    @property
    def path(self) -> str: ...


def _run_key() -> str:
    return os.environ.get(RUN_KEY, "by-hand")


def _pipeline_run() -> "PipelineRun":
    from emb3dm.registry.tracking import PipelineRun  # MLflow takes seconds to import

    return PipelineRun.find(_run_key())


@contextmanager
def _step() -> Iterator[None]:
    try:
        with marking_failure(_pipeline_run):
            if NEEDS_GPU in os.environ and not import_module("torch").cuda.is_available():
                raise UserError("this step was given a GPU, but PyTorch sees none: check the node's driver")
            yield
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")


@_step()
def prepare(
    params: str, overrides: Sequence[str], data: str, revision: str, state: str, shards: int, processes: int
) -> dict[str, str]:
    """Check the settings, pin the data, open the MLflow run, and plan every step."""
    from emb3dm.registry.tracking import PipelineRun

    checked = parse_params(params, "params", overrides)
    checked.check_processes(processes)
    check_state(state)
    if shards < 1:
        raise UserError(f"shards must be at least 1, not {shards}")
    if "KUBERNETES_SERVICE_HOST" in os.environ:
        if not os.environ.get("MLFLOW_TRACKING_URI"):
            raise UserError("MLFLOW_TRACKING_URI is not set, so the model would be lost with its pod")
        if not storage.is_s3(state) and not (Path(state).is_relative_to(VOLUME_PATH) and Path(VOLUME_PATH).is_dir()):
            raise UserError(f"state {state} is neither on S3 nor on the volume, so it would be lost with each pod")
    origin, commit = resolve(data, revision)
    lineage = {"data_source": origin.location, "data_version": origin.version, "git_commit": commit}
    PipelineRun.open(_run_key(), checked, lineage | {"code_hash": code_digest(*STAGES)})

    glue = digest([file_digest(PACKAGE / file) for file in GLUE])
    plans: dict[str, dict[str, Any]] = {
        "fetch": {"origin": asdict(origin), "code": digest(glue, imports_digest("cluster/origins.py"))}
    }
    for name, stage in STAGES.items():
        sections = stage.sections_of(checked)
        values = [section.model_dump() for section in sections]
        plans[name] = {"stage": name, "sections": values, "code": digest(glue, recipe_digest(name, sections))}
    plans["promote"] = checked.promote.model_dump()
    # One model's successive versions share a history, so that they can be compared on its test split.
    plans["split"]["history"] = f"{state.rstrip('/')}/{checked.mlflow.model_name}/{PATHS['history']}"
    return {name: json.dumps(plan) for name, plan in plans.items()}


@_step()
def fetch(plan: str, data: Artifact, history: Artifact) -> None:
    origin = Origin(**json.loads(plan)["origin"])
    origin.fetch(Path(data.path), Path(history.path))
    data.metadata.update(source=origin.location, version=origin.version)


def _parse(plan: str) -> tuple[str, list[Section]]:
    content = json.loads(plan)
    kinds: list[Any] = [Params.model_fields[name].annotation for name in STAGES[content["stage"]].sections]
    return content["stage"], [kind(**values) for kind, values in zip(kinds, content["sections"], strict=True)]


def _paths(artifacts: dict[str, Artifact]) -> dict[str, str]:
    paths = {name: artifact.path for name, artifact in artifacts.items()}
    if "split" in paths:
        paths |= {key: f"{paths['split']}/{Path(PATHS[key]).name}" for key in ("training_set", "evaluation_set")}
    return paths


def _call(plan: str, paths: dict[str, str], state: str = "", **options: Any) -> None:
    name, sections = _parse(plan)
    # The checkpoint stays: the outputs are safe only after Kubeflow has uploaded them.
    located = {key: Path(path) for key, path in paths.items()}
    call_stage(name, sections, located, f"{state.rstrip('/')}/checkpoints", _pipeline_run, **options)


@_step()
def run(plan: str, **artifacts: Artifact) -> None:
    _call(plan, _paths(artifacts))


@_step()
def split(plan: str, known: Artifact, **artifacts: Artifact) -> None:
    """The history is kept between runs. Where a repository's own disagrees, that one holds."""
    from emb3dm.data.split_history import read_history, write_history

    with storage.updating(json.loads(plan)["history"]) as history:
        write_history(history, read_history(history, Path(known.path)))
        _call(plan, _paths(artifacts) | {"history": str(history)})


@_step()
def train(plan: str, state: str, processes: int, **artifacts: Artifact) -> None:
    if processes > 1 and trains(*_parse(plan)):
        launch(processes, __name__, plan, json.dumps(_paths(artifacts)), state)
    else:
        _call(plan, _paths(artifacts), state)


def fan_out(plan: str, shards: int) -> list[str]:
    return [json.dumps(json.loads(plan) | {"shard": Shard(number, shards)}) for number in range(shards)]


@_step()
def shard(plan: str, **artifacts: Artifact) -> None:
    number, total = json.loads(plan)["shard"]
    _call(plan, _paths(artifacts), shard=Shard(number, total))
    [output] = STAGES[json.loads(plan)["stage"]].outputs
    artifacts[output].metadata.update(shard=number, shards=total)


@_step()
def join(parts: Sequence[Artifact], joined: Artifact) -> None:
    """Kubeflow collects a loop's outputs in no set order."""
    ordered = sorted(parts, key=lambda part: part.metadata["shard"])
    numbers = [int(part.metadata["shard"]) for part in ordered]
    if numbers != list(range(total := int(parts[0].metadata["shards"]))):
        raise UserError(f"expected {total} shards, and got those numbered {numbers}")
    join_shards([Path(part.path) for part in ordered], Path(joined.path))


@_step()
def promote(plan: str, outcome: Artifact, **artifacts: Artifact) -> None:
    from emb3dm.data.held_out import split_pairs
    from emb3dm.registry import promotion
    from emb3dm.registry.versions import Decision, Registry

    paths = {name: Path(path) for name, path in _paths(artifacts).items()}
    registered = json.loads(paths["registration"].read_bytes())
    registry, version = Registry(registered["name"]), registered["version"]
    if registry.was_rolled_back(version) and registry.champion() != version:
        # Or else a scheduled run that finds nothing new would undo the rollback.
        decision = Decision("refused", "it was rolled back, so only `emb3dm promote` may bring it back")
    else:
        pairs = split_pairs(paths["evaluation_set"], paths["data"])
        decision = promotion.promote(registry, version, Promote(**json.loads(plan)), pairs, paths["data"])
    print(f"version {version} {decision.verdict}: {decision.reason}")
    write_json(Path(outcome.path), asdict(decision))
    outcome.metadata.update(version=version, decision=decision.verdict, reason=decision.reason)


def show_metrics(metrics: Artifact) -> None:
    """Kubeflow's UI shows a Metrics artifact's metadata."""
    from emb3dm.evaluation.scores import read_scores

    metrics.metadata.update(read_scores(Path(metrics.path)))


if __name__ == "__main__":  # one of the processes that `train` starts
    with _step():
        _call(sys.argv[1], json.loads(sys.argv[2]), sys.argv[3])
