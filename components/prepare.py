from typing import NamedTuple

from components import component


@component
def prepare(
    params: str, overrides: list[str], data: str, revision: str, state: str, shards: int, processes: int
) -> NamedTuple(  # type: ignore[valid-type]
    "Plans",
    [
        ("fetch", str),
        ("ingest", str),
        ("split", str),
        ("codec", str),
        ("cache_latents", str),
        ("train_stage1", str),
        ("pseudo_label", str),
        ("train_stage2", str),
        ("evaluate", str),
        ("register", str),
        ("promote", str),
    ],
):
    """Check the parameters, pin the data's version, open the MLflow run, and plan each step."""
    from collections import namedtuple

    from emb3dm.cluster import steps

    plans = steps.prepare(params, overrides, data, revision, state, shards, processes)
    return namedtuple("Plans", plans)(**plans)
