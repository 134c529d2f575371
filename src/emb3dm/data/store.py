"""A memory-mapped store of latents of differing sizes.

`NAME.bin` holds float16 records back to back, and `NAME.shapes` four int32 for each: sides,
channels, height, width. A pair has two sides, clear then hazy; a single image has one. Neither
file has a header, so stores written in shards join by concatenation.
"""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from emb3dm.errors import UserError


def write_store(path: Path, records: Iterable[Tensor]) -> None:
    """Write (sides, C, H, W) records as they come."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_suffix(".bin").open("wb") as values, path.with_suffix(".shapes").open("wb") as shapes:
        for record in records:
            values.write(record.to("cpu", torch.float16).numpy().tobytes())
            shapes.write(np.array(record.shape, np.int32).tobytes())


@cache
def _mirrored(side: int, size: int) -> np.ndarray:
    """The indices that fill `size` by mirroring. Padding each crop itself would cost a third of drawing a batch."""
    return np.pad(np.arange(side), (0, size - side), "symmetric")


class Store:
    def __init__(self, path: Path) -> None:
        self.shapes = np.fromfile(path.with_suffix(".shapes"), np.int32).reshape(-1, 4)
        self.offsets = np.concatenate([[0], self.shapes.prod(1, dtype=np.int64).cumsum()])
        values = path.with_suffix(".bin")
        if values.stat().st_size != 2 * self.offsets[-1]:
            raise UserError(f"{values} is incomplete: run the stage that writes it again")
        self.values = np.asarray(np.memmap(values, np.float16, "r")) if len(self) else np.empty(0, np.float16)

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, index: int) -> Tensor:
        return torch.from_numpy(self._record(index).copy()).float()

    def crop(
        self, rng: np.random.Generator, size: int, flip: bool = False, turn: bool = False, index: int | None = None
    ) -> np.ndarray:
        """A random float16 square, at the same place on every side, of a random record or the given one.

        It may be mirrored (`flip`) and take quarter turns (`turn`). A small record is mirrored to fill it.
        """
        record = self._record(int(rng.integers(len(self))) if index is None else index)
        top, left = (rng.integers(max(side - size, 0) + 1) for side in record.shape[2:])
        square = record[..., top : top + size, left : left + size]
        for axis in (2, 3):
            if (side := square.shape[axis]) < size:
                square = square.take(_mirrored(side, size), axis)
        if flip and rng.random() < 0.5:
            square = square[..., ::-1]
        if turn:
            square = np.rot90(square, int(rng.integers(4)), (2, 3))
        return square

    def _record(self, index: int) -> np.ndarray:
        return self.values[self.offsets[index] : self.offsets[index + 1]].reshape(self.shapes[index])
