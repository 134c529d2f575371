"""The latent cache: augmented variants of each image, encoded once."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from emb3dm.codecs.base import Codec
from emb3dm.config.schema import CacheLatents
from emb3dm.data.pixels import to_batch
from emb3dm.data.store import Store
from emb3dm.files import write_json

PIXELS_PER_BATCH, PIXELS_PER_CPU_BATCH = 2**22, 2**17
"""A CPU is faster on what fits in its caches."""


def variants(sides: list[Tensor], codec: Codec, config: CacheLatents, key: int) -> Iterator[Tensor]:
    """(sides, 3, H, W) batches, ready to encode: the image itself, then augmented versions.

    A VQGAN does not commute with flips, zooms or shifts, so these come before encoding. They
    depend on the seed and the image's `key` alone, not on what else is in the data set.
    """
    rng = np.random.default_rng([config.seed, key])
    for number in range(config.variants):
        zoom = config.max_zoom ** rng.uniform(-1, 1) if number else 1.0
        # Trimming a few pixels moves the grid of latents against the picture.
        top, left = (int(rng.integers(min(codec.factor, side))) if number else 0 for side in sides[0].shape[:2])
        trimmed = [side[top:, left:] for side in sides]
        shape = codec.working_shape(trimmed[0].shape[0], trimmed[0].shape[1], zoom)
        batch = torch.cat([to_batch(side, shape) for side in trimmed])
        yield codec.pad(batch.flip(-1) if number % 2 else batch)


def encode_in_batches(codec: Codec, records: Iterable[Tensor], device: torch.device) -> Iterator[Tensor]:
    """The latents of each (sides, 3, H, W) record, in order. Records of one size go through the codec together."""
    waiting: list[Tensor] = []
    pixels = PIXELS_PER_CPU_BATCH if device.type == "cpu" else PIXELS_PER_BATCH

    def flush() -> Iterator[Tensor]:
        by_shape = defaultdict(list)
        latents: dict[int, Tensor] = {}
        for index, record in enumerate(waiting):
            by_shape[record.shape].append(index)
        for shape, members in by_shape.items():
            batch = torch.cat([waiting[index] for index in members]) if len(members) > 1 else waiting[members[0]]
            latents.update(zip(members, codec.latents(batch.to(device)).split(shape[0]), strict=True))
        waiting.clear()
        yield from (latents[index] for index in sorted(latents))

    for record in records:
        waiting.append(record)
        if sum(each.numel() for each in waiting) >= 3 * pixels:
            yield from flush()
    yield from flush()


def write_description(folder: Path, codec: Codec, config: CacheLatents, scenes: int) -> None:
    latents = {"statistics": codec.statistics, "extremes": codec.extremes}
    write_json(folder / "cache.json", {"variants": config.variants, "scenes": scenes, **latents})


class LatentCache:
    """A folder of four stores: `paired`, `val`, and the unpaired `clear` and `hazy`."""

    def __init__(self, folder: Path) -> None:
        description = json.loads((folder / "cache.json").read_bytes())
        self.variants: int = description["variants"]
        self.statistics: bool = description["statistics"]
        self.has_extremes: bool = description["extremes"]
        self.scenes: int = description["scenes"]
        """Different clear images to train on. Many pairs may share one."""
        self.paired, self.val, self.clear, self.hazy = (
            Store(folder / name) for name in ("paired", "val", "clear", "hazy")
        )
        self.channels = int(self.paired.shapes[0, 1])

    def originals(self, store: Store) -> Iterator[Tensor]:
        """Each image or pair of a training store, without its augmented variants."""
        return (store[index] for index in range(0, len(store), self.variants))

    def unpaired(self, side: str) -> tuple[Store, int]:
        """The store that holds the unpaired `clear` or `hazy` images, and their side in its records.

        With no unpaired images at all, the training pairs' own images stand in.
        """
        if len(self.clear) or len(self.hazy):
            return self.clear if side == "clear" else self.hazy, 0
        return self.paired, ("clear", "hazy").index(side)
