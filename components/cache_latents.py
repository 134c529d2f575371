from kfp.dsl import Dataset, Input, Model, Output

from components import component


@component
def cache_latents(
    plan: str, split: Input[Dataset], codec: Input[Model], data: Input[Dataset], latents: Output[Dataset]
) -> None:
    """Encode one shard of the training images."""
    from emb3dm.cluster import steps

    steps.shard(plan, split=split, codec=codec, data=data, latents=latents)
