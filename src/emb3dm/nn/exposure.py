"""Photos dimmer than those that a network was trained on, in the pooling codec's latents.

A network that knows only bright haze takes dim fog for a dark scene under it, and so darkens and tints it.
Haze is linear in the light: brightening, dehazing and dimming again is still dehazing.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

import torch
from torch import Tensor

GRID, BRIGHTEST, FLATTEST = 32, 48, 24
DIM_RAMP, ROUGH, MOST_GAIN = 0.2, 0.02, 4.0
"""Stored models depend on these six."""
OUTLIERS = 0.02


def black(latents: Tensor) -> Tensor:
    """The (C, 1, 1) latent of a black cell: every level is -1, and every spread 0."""
    groups = torch.arange(latents.shape[-3], device=latents.device) // 3
    return (groups != 1)[:, None, None] * -1.0


def airlight(latents: Tensor) -> tuple[Tensor, Tensor]:
    """Its level in [0, 1], and its spread as a share of that, each (B,).

    It is read from the flattest of the cells whose darkest colour is brightest, which passes over lamps.
    """
    # By integers, because ONNX Runtime's nearest resizing picks other cells than PyTorch's at some sizes.
    rows, columns = (torch.arange(GRID, device=latents.device) * side // GRID for side in latents.shape[2:])
    colours, spreads = latents[:, :6].index_select(2, rows).index_select(3, columns).flatten(2).chunk(2, 1)
    bright = colours.amin(1).topk(BRIGHTEST).indices
    spread, flat = spreads.mean(1).gather(1, bright).topk(FLATTEST, largest=False)
    level = (colours.mean(1).gather(1, bright).gather(1, flat).mean(1) + 1).clamp(min=1e-3)
    return level / 2, spread.mean(1) / level


class Exposure(NamedTuple):
    """The airlight of the `dimmest` hazy training images, bar a few, and of the `typical` one."""

    dimmest: float
    typical: float

    @classmethod
    def of(cls, pairs: Iterable[Tensor]) -> Self:
        levels = torch.cat([airlight(pair[1:])[0] for pair in pairs])
        return cls(*levels.quantile(torch.tensor([OUTLIERS, 0.5]), interpolation="higher").tolist())

    def gain(self, hazy: Tensor) -> Tensor:
        """1 down to `dimmest`. A little below that, it brings the airlight to `typical`.

        Fog is smooth. If the brightest area has texture, the scene is dark and the airlight out of sight.
        """
        level, roughness = airlight(hazy)
        share = ((1 - level / self.dimmest) / DIM_RAMP).clamp(0, 1) * (2 - 2 * roughness / ROUGH).clamp(0, 1)
        return (1 + share * (self.typical / level - 1)).clamp(1.0, MOST_GAIN)[:, None, None, None]

    def brightened(self, dehaze: Callable[[Tensor], Tensor], hazy: Tensor) -> Tensor:
        """Only the change is dimmed again, so a lamp that became brighter than white comes back whole."""
        gain = self.gain(hazy)
        bright = (hazy + (gain - 1) * (hazy - black(hazy))).clamp(max=1)
        return hazy + (dehaze(bright) - bright) / gain
