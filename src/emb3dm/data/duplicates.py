"""Finding samples that show the same scene, whatever their names."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from emb3dm.data.samples import Sample

SIDE, FREQUENCIES = 64, 16
BITS = FREQUENCIES**2
MOST_DIFFERING_BITS = 64
"""Unrelated images differ in about 128 of the 256 bits."""
ROWS_PER_CALL = 512

COSINES = torch.cos(torch.pi / SIDE * torch.arange(1, FREQUENCIES + 1)[:, None] * (torch.arange(SIDE) + 0.5))


def look(thumbnail: Tensor) -> str:
    """A perceptual hash, in hex, of a (3, SIDE, SIDE) image: the signs of its low spatial frequencies.

    Resizing, recompression and haze, which changes contrast but not its sign, alter few bits.
    """
    grey = thumbnail.mean(0)
    return np.packbits((COSINES @ grey @ COSINES.T > 1e-3).numpy()).tobytes().hex()


def neighbours(samples: Sequence[Sample]) -> list[set[int]]:
    """For each sample, those with the same scene name or a like image; it is one of them."""
    by_scene, by_look = defaultdict(set), defaultdict(set)
    for index, sample in enumerate(samples):
        by_scene[sample.scene].add(index)
        for image in filter(None, (sample.hazy_look, sample.clear_look)):
            by_look[image].add(index)

    packed = np.frombuffer(bytes.fromhex("".join(by_look)), np.uint8)
    signs = np.unpackbits(packed).reshape(-1, BITS).astype(np.float32) * 2 - 1
    owners = list(by_look.values())
    linked = [set(by_scene[sample.scene]) for sample in samples]
    for first in range(0, len(signs), ROWS_PER_CALL):
        agreement = signs[first : first + ROWS_PER_CALL] @ signs.T
        for row, column in np.argwhere(agreement >= BITS - 2 * MOST_DIFFERING_BITS):
            for index in owners[first + row]:
                linked[index] |= owners[column]
    return linked
