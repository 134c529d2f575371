from kfp.dsl import Dataset, Input, Model, Output

from components import component


@component
def pseudo_label(plan: str, latents: Input[Dataset], stage1: Input[Model], pseudo: Output[Dataset]) -> None:
    """Make one shard of the pseudo-pairs, with the frozen stage 1."""
    from emb3dm.cluster import steps

    steps.shard(plan, latents=latents, stage1=stage1, pseudo=pseudo)
