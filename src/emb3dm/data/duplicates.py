"""Finding samples that show the same scene, whatever their names."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from emb3dm.data.samples import Sample

SIDE, FREQUENCIES = 64, 16
BITS = FREQUENCIES**2
MOST_DIFFERING_BITS = 64
"""Unrelated images differ in about 128 of the 256 bits."""
SAMPLES_PER_CALL = 64

COSINES = torch.cos(torch.pi / SIDE * torch.arange(1, FREQUENCIES + 1)[:, None] * (torch.arange(SIDE) + 0.5))


def look(thumbnail: Tensor) -> str:
    """A perceptual hash, in hex, of a (3, SIDE, SIDE) image: the signs of its low spatial frequencies.

    Resizing, recompression and haze, which changes contrast but not its sign, alter few bits.
    """
    grey = thumbnail.mean(0)
    return np.packbits((COSINES @ grey @ COSINES.T > 1e-3).numpy()).tobytes().hex()


def _signs(samples: Sequence[Sample]) -> tuple[np.ndarray, np.ndarray]:
    """A row of 1 and -1 for each image, and the index of its sample."""
    looks = [(image, i) for i, s in enumerate(samples) for image in (s.hazy_look, s.clear_look) if image]
    packed = np.frombuffer(bytes.fromhex("".join(image for image, _ in looks)), np.uint8)
    signs = np.unpackbits(packed).reshape(-1, BITS).astype(np.float32) * 2 - 1
    return signs, np.array([index for _, index in looks], int)


def _orientations(rows: np.ndarray) -> list[np.ndarray]:
    """The signs of the same images, mirrored and turned in all eight ways. A mirror negates the odd frequencies."""
    grids, mirror = rows.reshape(-1, FREQUENCIES, FREQUENCIES), np.resize(np.array([-1, 1], np.float32), FREQUENCIES)
    flips = (1, mirror, mirror[:, None], np.outer(mirror, mirror))
    return [(grid * flip).reshape(-1, BITS) for grid in (grids, grids.mT) for flip in flips]


def neighbours(samples: Sequence[Sample], others: Sequence[Sample]) -> Iterator[np.ndarray]:
    """For each sample, the indices of the `others` with the same scene name or a like image. Some may repeat."""
    if not samples:
        return
    by_scene = defaultdict(list)
    for index, other in enumerate(others):
        if other.scene:
            by_scene[other.scene].append(index)
    signs, owners = _signs(others)
    for first in range(0, len(samples), SAMPLES_PER_CALL):
        rows, row_owners = _signs(group := samples[first : first + SAMPLES_PER_CALL])
        agreement = np.split(np.concatenate(_orientations(rows)) @ signs.T, 8)
        alike = reduce(np.maximum, agreement) >= BITS - 2 * MOST_DIFFERING_BITS
        for index, sample in enumerate(group):
            named = np.array(by_scene.get(sample.scene, []), int)
            yield np.concatenate([named, owners[alike[row_owners == index].any(0)]])
