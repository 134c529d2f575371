from kfp.dsl import Artifact, Dataset, Input, Output

from components import component


@component
def split(plan: str, catalog: Input[Dataset], history: Input[Artifact], split: Output[Dataset]) -> None:
    """Divide the scenes into test, validation, paired and unpaired."""
    from emb3dm.cluster import steps

    steps.split(plan, history, catalog=catalog, split=split)
