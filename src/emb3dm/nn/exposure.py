"""Photos dimmer or more tinted than those that a network was trained on, in the pooling codec's latents.

A network that knows only bright haze takes dim fog for a dark scene under it, and so darkens and tints it.
Haze is linear in each colour's light: brightening them, dehazing and dimming them again is still dehazing.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional as F

GRID, BRIGHTEST, FLATTEST = 32, 48, 24
DIM_RAMP, ROUGH, MOST_GAIN = 0.2, 0.02, 4.0
TEXTURED, AREA = 0.03, 5
"""Stored models depend on these eight."""
OUTLIERS = 0.02


def black(latents: Tensor) -> Tensor:
    """The (C, 1, 1) latent of a black cell: every level is -1, and every spread 0."""
    groups = torch.arange(latents.shape[-3], device=latents.device) // 3
    return (groups != 1)[:, None, None] * -1.0


def airlight(latents: Tensor) -> tuple[Tensor, Tensor]:
    """Its colour, (B, 3) in [0, 1], and its spread as a share of its level, (B,).

    It is read from the flattest of the cells whose darkest colour is brightest, which passes over lamps.
    """
    # By integers, because ONNX Runtime's nearest resizing picks other cells than PyTorch's at some sizes.
    rows, columns = (torch.arange(GRID, device=latents.device) * side // GRID for side in latents.shape[2:])
    colours, spreads = latents[:, :6].index_select(2, rows).index_select(3, columns).flatten(2).chunk(2, 1)
    bright = colours.amin(1).topk(BRIGHTEST).indices
    spread, flat = spreads.mean(1).gather(1, bright).topk(FLATTEST, largest=False)
    cells = bright.gather(1, flat)[:, None].expand(-1, 3, -1)
    colour = (colours.gather(2, cells).mean(2) + 1).clamp(min=1e-3)
    return colour / 2, spread.mean(1) / colour.mean(1)


def with_hue_of(hazy: Tensor, clear: Tensor, share: Tensor) -> Tensor:
    """`clear`, whose areas without texture go back a `share` of the way to the hue and saturation of `hazy`.

    Dim fog is often lit by several lights. Dehazing would take their colours for a scene's, and deepen them.
    """
    before, after = hazy[:, :3] + 1, clear[:, :3] + 1
    level = after.mean(1, keepdim=True).clamp(min=0)
    flatness = (1 - clear[:, 3:6].mean(1, keepdim=True) / (level + 0.05) / TEXTURED).clamp(0, 1)
    weight = share * F.avg_pool2d(flatness, AREA, 1, AREA // 2, count_include_pad=False)
    kept = before * level / before.mean(1, keepdim=True).clamp(min=1e-3)
    return torch.cat([clear[:, :3] + weight * (kept - after), clear[:, 3:]], 1)


class Exposure(NamedTuple):
    """Each colour of the airlight, in the `dimmest` hazy training images, bar a few, and in the `typical` one."""

    dimmest: Sequence[float]
    typical: Sequence[float]

    @classmethod
    def of(cls, pairs: Iterable[Tensor]) -> Self:
        colours = torch.cat([airlight(pair[1:])[0] for pair in pairs])
        return cls(*colours.quantile(torch.tensor([OUTLIERS, 0.5]), 0, interpolation="higher").tolist())

    def gains(self, hazy: Tensor) -> tuple[Tensor, Tensor]:
        """Each channel's, (B, C, 1, 1), and the share of the way to `typical` that they bring the airlight.

        That is none until a colour falls to `dimmest`, and all of it a little below. Fog is smooth: if the
        brightest area has texture, the scene is dark and the airlight out of sight.
        """
        colour, roughness = airlight(hazy)
        # Filled on the device, since a CUDA graph cannot record a copy from the host.
        dimmest, typical = (torch.stack([colour.new_full((), level) for level in levels]) for levels in self)
        dimness = ((1 - (colour / dimmest).amin(1)) / DIM_RAMP).clamp(0, 1)
        share = (dimness * (2 - 2 * roughness / ROUGH).clamp(0, 1))[:, None]
        gains = (1 + share * (typical / colour - 1)).clamp(1.0, MOST_GAIN).repeat(1, hazy.shape[1] // 3)
        return gains[..., None, None], share[..., None, None]

    def brightened(self, dehaze: Callable[[Tensor], Tensor], hazy: Tensor) -> Tensor:
        """Only the change is dimmed again, so a lamp that became brighter than white comes back whole."""
        gains, share = self.gains(hazy)
        bright = (hazy + (gains - 1) * (hazy - black(hazy))).clamp(max=1)
        return with_hue_of(hazy, hazy + (dehaze(bright) - bright) / gains, share)
