"""The interface that every codec has."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from emb3dm.codecs.tiles import tiled

TILE_PIXELS, LEAST_TILE = 512, 32


class Moments(NamedTuple):
    """The mean, the standard deviation and the minimum of each colour in square cells of pixels, each (B, 3, h, w)."""

    mean: Tensor
    spread: Tensor
    darkest: Tensor


def pooled(images: Tensor, side: int, reduce: Callable[[Tensor, int], Tensor]) -> Tensor:
    """`reduce` over each square cell. With three channels, whole rows first is far faster than PyTorch's pooling."""
    rows = reduce(torch.unflatten(images.movedim(1, -1), 1, (-1, side)), 2)
    return reduce(torch.unflatten(rows, 2, (-1, side)), 3).movedim(-1, 1)


def cell_moments(images: Tensor, side: int) -> Moments:
    mean, square = (pooled(values, side, torch.mean) for values in (images, images.square()))
    return Moments(mean, (square - mean.square() + 1e-6).clamp(min=0).sqrt(), pooled(images, side, torch.amin))


class Codec(nn.Module, ABC):
    """Images are (B, 3, H, W) in [0, 1]; latents are (B, channels, H / factor, W / factor)."""

    factor: int
    channels: int
    working_size: int | None = None
    statistics = False
    """Latents are plain statistics of their cells, and so can be flipped, turned and recoloured."""
    extremes = False
    """Those statistics include each cell's minimum and maximum."""

    @abstractmethod
    def encode(self, images: Tensor) -> Tensor:
        """Continuous latents: a VQ codec quantises when it decodes."""

    @abstractmethod
    def decode(self, latents: Tensor) -> Tensor:
        """Images, not clamped."""

    @abstractmethod
    def design(self) -> dict[str, Any]:
        """The constructor's arguments, as JSON."""

    def decode_unrounded(self, latents: Tensor) -> Tensor:
        """`decode`, without rounding to a codebook if the codec can leave that out."""
        return self.decode(latents)

    def tile_side(self) -> int:
        return max(TILE_PIXELS // self.factor, LEAST_TILE)

    def needs_tiles(self, rows: int, columns: int) -> bool:
        """For an image of this many latents. A small working size bounds the memory by itself."""
        if self.statistics or (self.working_size is not None and self.working_size <= TILE_PIXELS):
            return False
        return rows * columns > 2 * self.tile_side() ** 2

    def in_tiles(self, function: Callable[[Tensor], Tensor], values: Tensor, unit_in: int, unit_out: int) -> Tensor:
        if not self.needs_tiles(values.shape[2] // unit_in, values.shape[3] // unit_in):
            return function(values)
        return tiled(function, values, self.tile_side(), unit_in, unit_out)

    def latents(self, images: Tensor) -> Tensor:
        """`encode`, for images of any size."""
        return self.in_tiles(self.encode, self.pad(images), self.factor, 1)

    def images(self, latents: Tensor) -> Tensor:
        """`decode`, for images of any size."""
        return self.in_tiles(self.decode, latents, 1, self.factor)

    def moments(self, latents: Tensor, quantise: bool = True) -> Moments:
        """Those of the decoded image, in each latent's cell."""
        decode = self.decode if quantise else self.decode_unrounded
        each = self.in_tiles(lambda part: torch.cat(cell_moments(decode(part), self.factor), 1), latents, 1, 1)
        return Moments(*each.chunk(3, 1))

    def reconstruct(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """A differentiable round trip and the codebook loss, for training."""
        return self.decode(self.encode(images)), images.new_zeros(())

    def working_shape(self, height: int, width: int, zoom: float = 1.0) -> tuple[int, int]:
        """The size to which an image is resized for encoding."""
        if self.working_size is None:
            return max(round(height * zoom), 1), max(round(width * zoom), 1)
        scale = zoom * self.working_size / math.sqrt(height * width) / self.factor
        return max(round(height * scale), 1) * self.factor, max(round(width * scale), 1) * self.factor

    def pad(self, images: Tensor) -> Tensor:
        """Repeat the last row and column up to a whole number of latents."""
        below, right = (-side % self.factor for side in images.shape[-2:])
        return F.pad(images, (0, right, 0, below), mode="replicate") if below or right else images
