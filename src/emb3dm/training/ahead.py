"""Drawing batches in other processes. Python takes longer to draw one than a GPU takes to learn from it."""

import mmap
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from emb3dm.training.objective import Batch

DRAWERS, EACH_AHEAD = 3, 2
ROWS = DRAWERS * EACH_AHEAD + 1
"""One for each batch that the loader has asked for, and one for the batch that is being copied out."""


class Ring(Dataset[int]):
    """Puts each step's batch in a row of memory that forks share, and gives that row's number.

    The loader would make new shared memory for each tensor, which takes longer than a step.
    """

    def __init__(self, draw: Callable[[int], Batch], size: int) -> None:
        memory = mmap.mmap(-1, ROWS * size * torch.float32.itemsize)
        self.draw, self.rows = draw, torch.frombuffer(memory, dtype=torch.float32).view(ROWS, size)

    def __getitem__(self, step: int) -> int:
        torch.cat([values.flatten() for values in self.draw(step).values()], out=self.rows[row := step % ROWS])
        return row


def drawn_ahead(draw: Callable[[int], Batch], first: int, device: torch.device) -> Iterator[Batch]:
    """`draw` of each step from `first` on, on `device`. It runs in forks, which see nothing that changes later."""
    shapes = {name: values.shape for name, values in draw(first).items()}
    sizes = [shape.numel() for shape in shapes.values()]
    loader = DataLoader(
        ring := Ring(draw, sum(sizes)),
        batch_size=None,
        sampler=range(first, sys.maxsize),
        num_workers=DRAWERS,
        prefetch_factor=EACH_AHEAD,
        worker_init_fn=lambda _: os.setsid(),  # or a SIGTERM to the group would end them before training had saved
        multiprocessing_context="fork",
        generator=torch.Generator(),  # leaves the global one as it was
    )
    filled, is_cuda = iter(loader), device.type == "cuda"

    def copied_out() -> Tensor:
        with torch.cuda.device(device if is_cuda else -1):  # a new thread would pin memory through the first card
            return torch.empty(sum(sizes), pin_memory=is_cuda).copy_(ring.rows[next(filled)])

    with ThreadPoolExecutor(1) as copier:
        coming = copier.submit(copied_out)
        while True:
            parts = coming.result().to(device, non_blocking=True).split(sizes)
            batch = {name: part.view(shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)}
            coming = copier.submit(copied_out)
            yield batch
