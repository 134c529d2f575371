"""The weight-free codec: statistics of square cells of pixels."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from emb3dm.codecs.base import Codec


class PoolCodec(Codec):
    """Each cell's mean colour and, with `extremes`, its darkest and brightest values.

    The extremes keep what averaging hides and haze changes most: the dark channel and the
    local contrast.
    """

    commutes_with_flips = True

    def __init__(self, factor: int, extremes: bool) -> None:
        super().__init__()
        self.factor, self.extremes = factor, extremes
        self.channels = 9 if extremes else 3

    def design(self) -> dict[str, Any]:
        return {"factor": self.factor, "extremes": self.extremes}

    def encode(self, images: Tensor) -> Tensor:
        parts = [F.avg_pool2d(images, self.factor)]
        if self.extremes:
            parts += [-F.max_pool2d(-images, self.factor), F.max_pool2d(images, self.factor)]
        return torch.cat(parts, 1) * 2 - 1

    def thumbnail(self, latents: Tensor) -> Tensor:
        return (latents[:, :3] + 1) / 2

    def decode(self, latents: Tensor) -> Tensor:
        return F.interpolate(self.thumbnail(latents), scale_factor=self.factor, mode="bicubic")
