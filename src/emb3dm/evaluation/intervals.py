"""How far a mean over a few images can be trusted."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

RESAMPLES = 2000


def interval(values: Sequence[float], scenes: Sequence[str], confidence: float = 0.95) -> tuple[float, float]:
    """A percentile bootstrap interval of the mean. For a paired one, give the differences.

    Images of one scene rise and fall together, so scenes are drawn first, and then images in each.
    """
    by_scene = defaultdict(list)
    for value, scene in zip(values, scenes, strict=True):
        by_scene[scene].append(value)
    rng, groups = np.random.default_rng(0), list(by_scene.values())
    sums = np.stack([rng.choice(group, (RESAMPLES, len(group))).sum(1) for group in groups])
    sizes = np.array([len(group) for group in groups])
    drawn = rng.integers(len(groups), size=(RESAMPLES, len(groups)))
    means = sums[drawn, rng.integers(RESAMPLES, size=drawn.shape)].sum(1) / sizes[drawn].sum(1)
    low, high = np.quantile(means, [(1 - confidence) / 2, (1 + confidence) / 2])
    return float(low), float(high)
