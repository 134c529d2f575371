"""Photos dimmer than those that a network was trained on, in the pooling codec's latents.

A network that knows only bright haze takes dim fog for a dark scene under it, and so darkens and tints it.
Haze is linear in the light: brightening, dehazing and dimming again is still dehazing.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

import torch
from torch import Tensor

SHARPNESS, RAMP, MOST_GAIN = 15, 0.2, 4.0
"""Stored models depend on these."""
OUTLIERS = 0.02


def black(latents: Tensor) -> Tensor:
    """The (C, 1, 1) latent of a black cell: every level is -1, and every spread 0."""
    groups = torch.arange(latents.shape[-3], device=latents.device) // 3
    return (groups != 1)[:, None, None] * -1.0


def airlight(latents: Tensor) -> Tensor:
    """(B,), in [0, 1]: the level of the cells whose darkest colour is brightest."""
    colours = (latents[:, :3].flatten(2) + 1) / 2
    return ((SHARPNESS * colours.amin(1)).softmax(1) * colours.mean(1)).sum(1)


class Exposure(NamedTuple):
    """The airlight of the `dimmest` training images, hazy or clear, and of the `typical` hazy one."""

    dimmest: float
    typical: float

    @classmethod
    def of(cls, pairs: Iterable[Tensor]) -> Self:
        levels = torch.stack([airlight(pair) for pair in pairs]).clamp(min=1e-3)
        return cls(float(levels.quantile(OUTLIERS)), float(levels[:, 1].quantile(0.5)))

    def gain(self, hazy: Tensor) -> Tensor:
        """1 down to `dimmest`. A little below that, it brings the airlight to `typical`."""
        level = airlight(hazy).clamp(min=1e-3)
        share = ((1 - level / self.dimmest) / RAMP).clamp(0, 1)
        return (1 + share * (self.typical / level - 1)).clamp(1.0, MOST_GAIN)[:, None, None, None]

    def brightened(self, dehaze: Callable[[Tensor], Tensor], hazy: Tensor) -> Tensor:
        """Only the change is dimmed again, so a lamp that became brighter than white comes back whole."""
        gain = self.gain(hazy)
        bright = (hazy + (gain - 1) * (hazy - black(hazy))).clamp(max=1)
        return hazy + (dehaze(bright) - bright) / gain
