from kfp.dsl import Dataset, Input, Model, Output

from components import component


@component
def codec(
    plan: str, state: str, processes: int, split: Input[Dataset], data: Input[Dataset], codec: Output[Model]
) -> None:
    """Build or fetch the codec, and train it if the parameters say so."""
    from emb3dm.cluster import steps

    steps.train(plan, state, processes, split=split, data=data, codec=codec)
