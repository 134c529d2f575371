from kfp.dsl import Artifact, Dataset, Input, Metrics, Output

from components import component


@component
def promote(
    plan: str, registration: Input[Artifact], split: Input[Dataset], data: Input[Dataset], decision: Output[Metrics]
) -> None:
    """Make the new version the champion, if it is better. A refusal is a result, not a failure."""
    from emb3dm.cluster import steps

    steps.promote(plan, decision, registration=registration, split=split, data=data)
