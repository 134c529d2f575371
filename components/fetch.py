from kfp.dsl import Artifact, Dataset, Output

from components import component


@component
def fetch(plan: str, data: Output[Dataset], history: Output[Artifact]) -> None:
    """Copy the pinned version of the images, with their repository's split history."""
    from emb3dm.cluster import steps

    steps.fetch(plan, data, history)
