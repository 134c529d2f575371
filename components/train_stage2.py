from kfp.dsl import Dataset, Input, Model, Output

from components import component


@component
def train_stage2(
    plan: str, state: str, processes: int, latents: Input[Dataset], pseudo: Input[Dataset], stage2: Output[Model]
) -> None:
    """Train a new dehazing network on the pseudo-pairs."""
    from emb3dm.cluster import steps

    steps.train(plan, state, processes, latents=latents, pseudo=pseudo, stage2=stage2)
