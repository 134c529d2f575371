"""More pairs from few, by the scattering model: hazy = t clear + (1 - t) airlight.

Latents are (B, C, H, W). Those of the pooling codec are `statistics`: groups of three colours, of
which the second is a spread. All others are levels in [-1, 1].
"""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from emb3dm.nn.exposure import black

LEAST_TRANSMISSION, MOST_TRANSMISSION = 0.02, 1.2
MOST_MISFIT = 0.015
"""The mean error up to which one airlight and a grey transmission are taken to explain a pair."""


def _local(values: Tensor) -> Tensor:
    return F.avg_pool2d(values, 3, 1, 1, count_include_pad=False)


class Air(NamedTuple):
    """The haze between two images' statistics: a grey `transmission`, one `light`, and the `rest` that they leave."""

    transmission: Tensor
    light: Tensor
    rest: Tensor

    @classmethod
    def between(cls, clear: Tensor, hazy: Tensor) -> Self:
        """Textured cells give the light. With that known, flat ones such as the sky's give their transmission too."""
        texture = clear[:, 3:6].square().sum(1, keepdim=True)
        slope = ((clear[:, 3:6] * hazy[:, 3:6]).sum(1, keepdim=True) / (texture + 1e-5)).clamp(0, 1)
        veils, weights = hazy[:, :3] - slope * clear[:, :3], texture * (1 - slope)
        colour = (weights * veils).sum((2, 3), True) / ((weights * (1 - slope)).sum((2, 3), True) + 1e-6)
        light = colour.clamp(-1, 1).repeat(1, clear.shape[1] // 3, 1, 1) * -black(clear)
        products = (((clear - light) * (side - light)).sum(1, keepdim=True) for side in (hazy, clear))
        # A cell of the light's own colour says nothing, and follows its neighbours.
        kept, whole = (each + 0.05 * _local(each) for each in products)
        transmission = ((kept + 1e-3) / (whole + 2e-3)).clamp(LEAST_TRANSMISSION, 1)
        return cls(transmission, light, hazy - light.lerp(clear, transmission))

    def fits(self) -> Tensor:
        return self.rest.abs().mean((1, 2, 3), keepdim=True) < MOST_MISFIT

    def changed(self, density: Tensor, brightening: Tensor) -> Self:
        """With the optical depth times `density`, and the light raised by a share of white, (B, 1, 1, 1)."""
        light = (self.light - 2 * brightening * black(self.light)).clamp(max=1)
        return self._replace(transmission=self.transmission**density, light=light)

    def smoothed(self) -> Self:
        return self._replace(transmission=_local(self.transmission), rest=_local(self.rest))

    def over(self, scene: Tensor) -> Tensor:
        return self.light.lerp(scene, self.transmission) + self.rest


def transplanted(clear: Tensor, hazy: Tensor, scene: Tensor, statistics: bool) -> Tensor:
    """`scene`, under the haze that lies between `clear` and `hazy`.

    The transmission t is the local slope of hazy on clear. Spreads give it for each colour, and finely.
    """
    if statistics:
        clear_spread, hazy_spread = clear[:, 3:6], hazy[:, 3:6]
        slope = (_local(clear_spread * hazy_spread) + 1e-4) / (_local(clear_spread.square()) + 1e-4)
        transmission = slope.clamp(LEAST_TRANSMISSION, MOST_TRANSMISSION)
        fine, smooth = (each.repeat(1, clear.shape[1] // 3, 1, 1) for each in (transmission, _local(transmission)))
        # Smoothing wipes out what is left of the old scene.
        return _local(hazy - fine * clear) + smooth * scene
    variance, covariance = (
        (_local(clear * other) - _local(clear) * _local(other)).sum(1, keepdim=True) + 1e-3 for other in (clear, hazy)
    )
    return hazy + (covariance / variance).clamp(LEAST_TRANSMISSION, MOST_TRANSMISSION) * (scene - clear)


def blended(scene: np.ndarray, other: np.ndarray, share: float) -> np.ndarray:
    """Statistics of a double exposure of two (C, H, W) scenes, whose textures are unrelated."""
    first, second = (1 - share) * scene.astype(np.float32), share * other.astype(np.float32)
    return np.concatenate([first[:3] + second[:3], np.hypot(first[3:6], second[3:6]), first[6:] + second[6:]])


def behind(scene: Tensor, front: Tensor, cover: Tensor) -> Tensor:
    """Statistics of cells of which `front` fills a share, `cover`, and `scene` the rest."""
    edge, mixed = cover * (1 - cover), scene.lerp(front, cover)
    variance = scene[:, 3:6].square().lerp(front[:, 3:6].square(), cover) + edge * (scene - front)[:, :3].square()
    both = [mixed[:, :3], variance.sqrt(), scene.minimum(front)[:, 6:9], scene.maximum(front)[:, 9:]]
    return torch.where(edge > 0, torch.cat(both, 1), mixed)


def recoloured(scene: Tensor, saturation: Tensor, gains: Tensor) -> Tensor:
    """Statistics of the scene with another `saturation`, (B,), and each colour times its gain, (B, 3)."""
    light = torch.unflatten(scene - black(scene), 1, (-1, 3))
    light = light.mean(2, keepdim=True).lerp(light, saturation[:, None, None, None, None])
    return (light * gains[:, None, :, None, None]).clamp(0, 2).flatten(1, 2) + black(scene)


def toned(scene: Tensor, gamma: Tensor) -> Tensor:
    """Statistics of the scene to the power of `gamma`, (B, 1, 1, 1). A spread follows the curve's slope."""
    levels = ((scene + 1) / 2).clamp(min=1e-3)
    spreads = scene[:, 3:6] * gamma * levels[:, :3].clamp(min=0.05) ** (gamma - 1)
    curved = 2 * levels**gamma - 1
    return torch.cat([curved[:, :3], spreads, curved[:, 6:]], 1)
