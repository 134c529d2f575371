from kfp.dsl import Dataset, Input, Model, Output

from components import component


@component
def train_stage1(plan: str, state: str, processes: int, latents: Input[Dataset], stage1: Output[Model]) -> None:
    """Train the network that both dehazes and makes haze."""
    from emb3dm.cluster import steps

    steps.train(plan, state, processes, latents=latents, stage1=stage1)
