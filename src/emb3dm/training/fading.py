"""Clear photos with grey blacks, in the pooling codec's statistics.

Flare, film and soft close-ups have no true black. A network that has seen none of them takes that for thin haze.
Only dark crops are faded, and only a little, because a bright one with grey blacks is what thin haze looks like.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from emb3dm.nn.exposure import black
from emb3dm.training.foregrounds import shadows

CANDIDATES, CLOSE_UP_SHARE, TINTED_SHARE = 3, 0.5, 0.5
LIFT = 0.02, 0.16
"""The least and the most that black is raised, as a share of white, before each colour's own variation."""


def close_up(cells: Tensor, rng: np.random.Generator) -> Tensor:
    """Part of a (1, C, H, W) crop, enlarged to its size, with less contrast inside each cell."""
    side = cells.shape[-1]
    part = max(int(side / rng.choice([1.5, 2])), 1)
    top, left = rng.integers(side - part + 1, size=2)
    cells = F.interpolate(cells[..., top : top + part, left : left + part], side, mode="bilinear")
    flat = cells[:, :3].repeat(1, cells.shape[1] // 3, 1, 1) * -black(cells)
    return flat.lerp(cells, rng.uniform(0.4, 1))


def tinted(cells: Tensor, rng: np.random.Generator) -> Tensor:
    """With the colours in another order, and each dimmed by its own gain."""
    gains = np.exp(rng.normal(0, 0.2, 3))
    gains *= rng.uniform(0.7, 1) / gains.max()
    light = torch.unflatten(cells - black(cells), 1, (-1, 3))[:, :, rng.permutation(3)]
    return (light * cells.new_tensor(gains)[:, None, None]).flatten(1, 2) + black(cells)


def faded(clear: Callable[[], np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """The darkest of a few `clear` crops, with its blacks raised."""
    crops = (torch.from_numpy(clear()[None].astype(np.float32)) for _ in range(CANDIDATES))
    varied = (close_up(crop, rng) if rng.random() < CLOSE_UP_SHARE else crop for crop in crops)
    cells = min(varied, key=lambda crop: shadows(crop[0].numpy(), 2).mean())
    if rng.random() < TINTED_SHARE:
        cells = tinted(cells, rng)
    lift = cells.new_tensor(rng.uniform(*LIFT) * np.exp(rng.normal(0, 0.15, 3))).repeat(cells.shape[1] // 3)
    return cells.lerp(-black(cells), lift[:, None, None])[0].half().numpy()
