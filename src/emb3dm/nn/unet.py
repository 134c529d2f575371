"""A U-Net of RDC blocks that takes any image size."""

from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from emb3dm.config.schema import Network
from emb3dm.nn.blocks import Attention, RDCBlock, TimeEmbedding, normalisation, zeroed

EMBEDDING_PER_WIDTH = 4


class Upsample(torch.autograd.Function):
    """Bilinear, with its gradient as two matrix products. PyTorch's own scatters it by additions, which are slow
    and, compiled or on a GPU, round differently from run to run."""

    @staticmethod
    def forward(context: Any, features: Tensor, height: int, width: int) -> Tensor:
        context.sides = features.shape[2:]
        return F.interpolate(features, (height, width), mode="bilinear")

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        down, across = (
            F.interpolate(torch.eye(small, device=gradient.device)[None], large, mode="linear")[0].to(gradient.dtype)
            for small, large in zip(context.sides, gradient.shape[2:], strict=True)
        )
        cells = gradient.movedim(1, -1)
        rows = torch.unflatten(down @ cells.flatten(2), 2, cells.shape[2:])
        return (across @ rows).movedim(-1, 1), None, None


class UNet(nn.Module):
    """(B, inputs, H, W) and (B, times) -> (B, outputs, H, W). It starts out returning zeros.

    A level passes its input and each block's output across to the way up, where each block
    takes one while any is left. DDPM has `blocks` + 1 `decoder_blocks`, and BBDM one more.
    """

    def __init__(self, config: Network, inputs: int, outputs: int, times: int, folded: bool = False) -> None:
        super().__init__()
        embedding = EMBEDDING_PER_WIDTH * config.width
        widths = [config.width * multiplier for multiplier in config.multipliers]
        channels = widths[0]

        def block(width: int, skipped: int = 0) -> RDCBlock:
            nonlocal channels
            made = RDCBlock(config, channels + skipped, width, embedding, folded)
            channels = width
            return made

        self.time = TimeEmbedding(times, embedding)
        self.enter, self.down = nn.ModuleList(), nn.ModuleList()
        skips = []
        for level, width in enumerate(widths):
            self.enter.append(nn.Conv2d(channels if level else inputs, channels, 3, 2 if level else 1, 1))
            skips.append([channels] + [width] * config.blocks)
            self.down.append(nn.ModuleList(block(width) for _ in range(config.blocks)))

        self.middle_in, self.middle_out = block(channels), block(channels)
        self.attention = Attention(config, channels) if config.attention else nn.Identity()

        self.up, self.leave = nn.ModuleList(), nn.ModuleList()
        for width in reversed(widths):
            skipped = skips.pop()
            blocks = (block(width, skipped.pop() if skipped else 0) for _ in range(config.decoder_blocks))
            self.up.append(nn.ModuleList(blocks))
            if skips:
                self.leave.append(nn.Conv2d(width, skips[-1][-1], 3, padding=1))
                channels = skips[-1][-1]
        last = zeroed(nn.Conv2d(channels, outputs, 3, padding=1))
        self.leave.append(nn.Sequential(normalisation(config, channels), nn.SiLU(), last))

    def first_difference(self) -> nn.Module:
        return self.get_submodule("down.0.0.difference")

    def forward(self, features: Tensor, times: Tensor, context: Tensor | float = 0.0) -> Tensor:
        embedding = self.time(times) + context
        skips = []
        for enter, blocks in zip(self.enter, self.down, strict=True):
            skipped = [enter(features)]
            for block in blocks.children():
                skipped.append(block(skipped[-1], embedding))
            features = skipped[-1]
            skips.append(skipped)

        features = self.middle_out(self.attention(self.middle_in(features, embedding)), embedding)

        for blocks, leave in zip(self.up, self.leave, strict=True):
            skipped = skips.pop()
            for block in blocks.children():
                features = block(torch.cat([features, skipped.pop()], 1) if skipped else features, embedding)
            features = leave(features)
            if skips:
                features = cast(Tensor, Upsample.apply(features, *skips[-1][-1].shape[-2:]))
        return features
