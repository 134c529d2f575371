"""Haze behind a clear foreground, in the pooling codec's statistics.

Synthetic haze veils even the nearest thing, so a network trained on it calls any photo with true blacks clear.
The haze here is thick, because thin haze behind a clear foreground is how many clear images look.
"""

from collections.abc import Callable

import numpy as np

from emb3dm.data.cache import LatentCache
from emb3dm.data.store import Store
from emb3dm.training.objective import Example

BLACK, BLACK_AREA = -0.9, 0.01
"""A photo has true blacks if that share of its cells have shadows below this level, a twentieth of white."""
FEWEST_PHOTOS, LEAST_EXCESS = 5, 0.02
RECEDING_SHARE = 0.4
CLEAR_PER_FOREGROUND = 1 / 3
"""Crops without haze that are added for each with a foreground, or more clear photos would be taken for hazy."""
EDGE = 0.1


def shadows(cells: np.ndarray, spreads: int) -> np.ndarray:
    """The darkest colour of each cell, that many spreads below its mean."""
    levels: np.ndarray = (cells[:3] - spreads * cells[3:6]).min(0)
    return levels


def with_blacks(cache: LatentCache, store: Store) -> np.ndarray:
    """Which of a store's hazy photos have true blacks, and so something in front of the haze."""
    return np.array([(shadows(each[-1].numpy(), 1) < BLACK).mean() > BLACK_AREA for each in cache.originals(store)])


def lacks_foregrounds(cache: LatentCache) -> bool:
    """Whether the unpaired hazy photos show clear foregrounds that the pairs do not teach.

    Learning them costs accuracy on haze like the pairs', so it is done only for data that asks for it.
    """
    if not cache.statistics or (unpaired := with_blacks(cache, cache.hazy)).sum() < FEWEST_PHOTOS:
        return False
    return bool(unpaired.mean() - with_blacks(cache, cache.paired).mean() >= LEAST_EXCESS)


def silhouette(front: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How much of each cell is covered by the darkest things towards one side of the crop `front`."""
    ramp, angle = np.linspace(-1, 1, front.shape[-1]), rng.uniform(0, 2 * np.pi)
    distance = shadows(front, 2) + np.cos(angle) * ramp[:, None] + np.sin(angle) * ramp
    cover: np.ndarray = np.clip((np.quantile(distance, rng.uniform(0.03, 0.4)) - distance) / EDGE + 0.5, 0, 1)
    return cover


def foreground(scene: np.ndarray, other: Callable[[], np.ndarray], share: float, rng: np.random.Generator) -> Example:
    """A `front` crop, its `cover` of the scene, and a factor on each row's optical `depth`.

    A `share` of scenes lie behind part of an `other` one, or recede from no haze at their foot. The rest stay.
    """
    side = scene.shape[-1]
    front, cover, depth = scene, np.zeros((side, side)), np.ones(side)
    if (chance := rng.random()) < share * RECEDING_SHARE:
        depth = np.linspace(1, -rng.uniform(0, 0.4), side).clip(0) ** rng.uniform(1, 2) * rng.uniform(2, 5)
    elif chance < share:
        front = other()
        cover, depth = silhouette(front, rng), depth * np.exp(rng.uniform(0.6, 1.1))
    return {"front": front, "cover": cover[None], "depth": depth[None, :, None]}
