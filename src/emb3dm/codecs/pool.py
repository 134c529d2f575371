"""The weight-free codec: statistics of square cells of pixels."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from emb3dm.codecs.base import Codec, Moments, cell_moments, pooled


class PoolCodec(Codec):
    """Each cell's mean colour and spread and, with `extremes`, its darkest and brightest values.

    These keep what averaging hides and haze changes most: the local contrast and the dark channel.
    """

    statistics = True

    def __init__(self, factor: int, extremes: bool) -> None:
        super().__init__()
        self.factor, self.extremes = factor, extremes
        self.channels = 12 if extremes else 6

    def design(self) -> dict[str, Any]:
        return {"factor": self.factor, "extremes": self.extremes}

    def encode(self, images: Tensor) -> Tensor:
        mean, spread, darkest = cell_moments(images, self.factor)
        parts = [mean, spread + 0.5]  # so that in the latent, too, no contrast is 0
        if self.extremes:
            parts += [darkest, pooled(images, self.factor, torch.amax)]
        return torch.cat(parts, 1) * 2 - 1

    def moments(self, latents: Tensor, quantise: bool = True) -> Moments:
        mean, spread = (latents[:, :3] + 1) / 2, latents[:, 3:6].clamp(min=0) / 2
        return Moments(mean, spread, (latents[:, 6:9] + 1) / 2 if self.extremes else mean - spread)

    def decode(self, latents: Tensor) -> Tensor:
        return F.interpolate(self.moments(latents).mean, scale_factor=self.factor, mode="bicubic")
