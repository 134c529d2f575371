"""How far a mean over a few images can be trusted."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

RESAMPLES = 2000


def _by_scene(values: Sequence[float], scenes: Sequence[str]) -> list[list[float]]:
    groups = defaultdict(list)
    for value, scene in zip(values, scenes, strict=True):
        groups[scene].append(value)
    return list(groups.values())


def standard_error(values: Sequence[float], scenes: Sequence[str]) -> float:
    """Of the mean: between scenes, or between images where that is larger, as with a single scene. 0 for one image."""
    shares = (np.array(values) - np.mean(values)) / len(values)
    of_scenes = np.array([sum(group) for group in _by_scene(shares.tolist(), scenes)])
    return math.sqrt(max(each @ each * len(each) / max(len(each) - 1, 1) for each in (shares, of_scenes)))


def interval(values: Sequence[float], scenes: Sequence[str], confidence: float = 0.95) -> tuple[float, float]:
    """A percentile bootstrap interval of the mean. For a paired one, give the differences.

    Images of one scene rise and fall together, so scenes are drawn first, and then images in each.
    """
    rng, groups = np.random.default_rng(0), _by_scene(values, scenes)
    sums = np.stack([rng.choice(group, (RESAMPLES, len(group))).sum(1) for group in groups])
    sizes = np.array([len(group) for group in groups])
    drawn = rng.integers(len(groups), size=(RESAMPLES, len(groups)))
    means = sums[drawn, rng.integers(RESAMPLES, size=drawn.shape)].sum(1) / sizes[drawn].sum(1)
    low, high = np.quantile(means, [(1 - confidence) / 2, (1 + confidence) / 2])
    return float(low), float(high)
