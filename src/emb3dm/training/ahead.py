"""Drawing batches in other processes. Python takes longer to draw one than a GPU takes to learn from it."""

import os
import sys
from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from emb3dm.training.objective import Batch

DRAWERS = 3


class Flattened(Dataset[Tensor]):
    """Each step's batch as one tensor, which crosses to another process, and then to the GPU, in one piece."""

    def __init__(self, draw: Callable[[int], Batch]) -> None:
        self.draw = draw

    def __getitem__(self, step: int) -> Tensor:
        return torch.cat([values.flatten() for values in self.draw(step).values()])


def drawn_ahead(draw: Callable[[int], Batch], first: int, device: torch.device) -> Iterator[Batch]:
    """`draw` of each step from `first` on, on `device`. It runs in forks, which see nothing that changes later."""
    shapes = {name: values.shape for name, values in draw(first).items()}
    sizes = [shape.numel() for shape in shapes.values()]
    for flat in DataLoader(
        Flattened(draw),
        batch_size=None,
        sampler=range(first, sys.maxsize),
        num_workers=DRAWERS,
        pin_memory=device.type == "cuda",
        worker_init_fn=lambda _: os.setsid(),  # or a SIGTERM to the group would end them before training had saved
        multiprocessing_context="fork",
        generator=torch.Generator(),  # leaves the global one as it was
    ):
        parts = flat.to(device, non_blocking=True).split(sizes)
        yield {name: part.view(shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)}
