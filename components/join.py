from kfp.dsl import Dataset, Input, Output

from components import component


@component
def join(parts: Input[list[Dataset]], joined: Output[Dataset]) -> None:
    """Join a stage's shards into what one process would have written."""
    from emb3dm.cluster import steps

    steps.join(parts, joined)
