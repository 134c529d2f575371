"""Detail transfer: carry a low-resolution result over to the photo's own pixels.

Haze is locally affine and varies slowly. A guided filter fits a gain and an offset between the
two latents' cells; upsampled, those are applied to the photo. Texture so comes from the photo and
cannot be invented.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from emb3dm.codecs.base import Moments
from emb3dm.data.pixels import white

VALUES_PER_STRIP = 2**18
SHADOW_FLOOR = 2 / 255


def fit_maps(source: Moments, target: Moments, radius: int, epsilon: float) -> tuple[Tensor, Tensor]:
    """Gain and offset, each (B, 3, h, w), such that gain * source + offset is near target.

    The gain is a local regression, cov(source, target) / var(source), over the pixels of the cells
    within `radius`. Inside a cell the two are taken to share their texture, so there the
    covariance is the product of their spreads. Where the source is flat that says nothing, and
    `epsilon` pulls the gain towards 1, which leaves noise as it is.
    """

    def blur(*maps: Tensor) -> tuple[Tensor, ...]:
        if not radius:
            return maps
        return F.avg_pool2d(torch.cat(maps, 1), 2 * radius + 1, 1, radius, count_include_pad=False).chunk(len(maps), 1)

    source_mean, target_mean, square, product, variance, covariance = blur(
        source.mean,
        target.mean,
        source.mean * source.mean,
        source.mean * target.mean,
        source.spread * source.spread,
        source.spread * target.spread,
    )
    covariance = covariance + (product - source_mean * target_mean)
    gain = (covariance + epsilon) / (variance + (square - source_mean * source_mean) + epsilon)
    gain, offset = blur(gain, target_mean - gain * source_mean)
    return gain, offset


def sparing_shadows(source: Moments, gain: Tensor, offset: Tensor) -> tuple[Tensor, Tensor]:
    """The maps, eased in the cells whose darkest pixels they would take below `SHADOW_FLOOR` in every colour.

    The gain falls first, which keeps the cell's mean and so draws no halo. It stops at 1, which keeps the
    shadow's texture, and the offset makes up the rest. What is already that dark may stay so.
    """
    darkest = source.darkest
    lift = (darkest.clamp(max=SHADOW_FLOOR) - (gain * darkest + offset)).amin(1, keepdim=True).clamp(min=0)
    easing = torch.minimum(lift / (source.mean - darkest + 1e-4), (gain - 1).clamp(min=0))
    return gain - easing, offset + lift + easing * darkest


def apply_maps(image: Tensor, gain: Tensor, offset: Tensor, extent: tuple[int, int]) -> Tensor:
    """gain * image + offset, for an (H, W, 3) image, in its dtype.

    The (1, 3, h, w) maps are stretched bilinearly over `extent`, which is the image's size plus
    any padding. The image is done in strips that fit the CPU's cache, with no full-size floats.
    """
    height, width, _ = image.shape
    peak, cells = white(image.dtype), gain.shape[2]
    rounding = 0.0 if image.dtype.is_floating_point else 0.5
    maps = torch.cat([gain, offset * peak + rounding]).to(image.device)
    rows = F.interpolate(maps, (cells, extent[1]), mode="bilinear")[..., :width].permute(0, 2, 3, 1).flatten(2)

    # Row y is a blend of two rows of the maps, with tent weights around its position among them.
    position = ((torch.arange(height) + 0.5) * cells / extent[0] - 0.5).clamp(0, cells - 1)
    above = position.long().tolist()
    position, numbers = position.to(image.device, non_blocking=True), torch.arange(cells, device=image.device)
    result = torch.empty(height, width * 3, dtype=image.dtype, device=image.device)
    strip = max(VALUES_PER_STRIP // (width * 3), 1) if image.is_cpu else height
    for top in range(0, height, strip):
        bottom = min(top + strip, height)
        near = slice(above[top], above[bottom - 1] + 2)
        weights = (1 - (position[top:bottom, None] - numbers[near]).abs()).clamp_(min=0)
        strip_gain, strip_offset = weights @ rows[:, near]
        values = strip_offset.addcmul_(strip_gain, image[top:bottom].flatten(1).float()).clamp_(0, peak)
        # PyTorch vectorises the two casts by way of int16, but not the direct one.
        result[top:bottom] = values.short() if image.dtype == torch.uint8 else values
    return result.view(height, width, 3)
