"""More pairs from few, by the scattering model: hazy = t clear + (1 - t) airlight.

Latents are (B, C, H, W). Those of the pooling codec are `statistics`: groups of three colours, of
which the second is a spread. All others are levels in [-1, 1].
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from emb3dm.nn.exposure import black

LEAST_TRANSMISSION, MOST_TRANSMISSION = 0.02, 1.2


def _local(values: Tensor) -> Tensor:
    return F.avg_pool2d(values, 3, 1, 1, count_include_pad=False)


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


def recoloured(scene: Tensor, saturation: Tensor, gains: Tensor) -> Tensor:
    """Statistics of the scene with another `saturation`, (B,), and each colour times its gain, (B, 3)."""
    light = torch.unflatten(scene - black(scene), 1, (-1, 3))
    light = light.mean(2, keepdim=True).lerp(light, saturation[:, None, None, None, None])
    return (light * gains[:, None, :, None, None]).clamp(0, 2).flatten(1, 2) + black(scene)
