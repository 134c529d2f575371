"""The U-Net's building blocks."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from emb3dm.config.schema import Network
from emb3dm.nn.rdc import DifferenceConv


def zeroed(conv: nn.Conv2d) -> nn.Conv2d:
    """Start a layer at zero, so that the residual path around it starts as the identity."""
    for parameter in conv.parameters():
        nn.init.zeros_(parameter)
    return conv


class GroupNorm(nn.GroupNorm):
    """PyTorch's refuses a group of one value, which a small photo leaves in a narrow network's last level."""

    def forward(self, features: Tensor) -> Tensor:
        return torch.group_norm(features, self.num_groups, self.weight, self.bias, self.eps)


def normalisation(config: Network, channels: int) -> nn.Module:
    return GroupNorm(math.gcd(32, channels), channels) if config.norm == "group" else nn.Identity()


class RDCBlock(nn.Module):
    """A residual block around a difference convolution, modulated by the timesteps.

    Airlight and density belong to the whole picture, so the modulation can also read the
    features' mean and spread over the image.
    """

    def __init__(self, config: Network, inputs: int, outputs: int, embedding: int, folded: bool) -> None:
        super().__init__()
        self.global_context = config.global_context
        self.norm_in, self.norm_out = normalisation(config, inputs), normalisation(config, outputs)
        self.difference = (
            nn.Conv2d(inputs, outputs, 3, padding=1) if folded else DifferenceConv(inputs, outputs, config.branches)
        )
        self.modulation = nn.Linear(embedding + 2 * outputs * self.global_context, 2 * outputs)
        self.out = zeroed(nn.Conv2d(outputs, outputs, 3, padding=1))
        self.shortcut = nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1)

    def forward(self, features: Tensor, embedding: Tensor) -> Tensor:
        hidden = self.difference(F.silu(self.norm_in(features)))
        if self.global_context:
            spread = (hidden.square().mean((2, 3)) + 1e-4).sqrt()
            embedding = torch.cat([embedding, hidden.mean((2, 3)), spread], 1)
        scale, shift = self.modulation(embedding)[..., None, None].chunk(2, 1)
        # An unbounded scale that depends on the features compounds from block to block, and diverges.
        hidden = torch.addcmul(shift, self.norm_out(hidden), 1 + scale.tanh())
        result: Tensor = self.shortcut(features) + self.out(F.silu(hidden))
        return result


class Attention(nn.Module):
    """Residual self-attention over all positions, in heads of up to 64 channels."""

    def __init__(self, config: Network, channels: int) -> None:
        super().__init__()
        self.heads = channels // math.gcd(64, channels)
        self.norm = normalisation(config, channels)
        self.project = nn.Conv2d(channels, 3 * channels, 1)
        self.out = zeroed(nn.Conv2d(channels, channels, 1))

    def forward(self, features: Tensor) -> Tensor:
        projected = self.project(self.norm(features)).flatten(2).unflatten(1, (3, self.heads, -1))
        query, key, value = projected.transpose(-1, -2).contiguous().unbind(1)
        mixed = F.scaled_dot_product_attention(query, key, value)
        result: Tensor = features + self.out(mixed.transpose(-1, -2).reshape(features.shape))
        return result


class TimeEmbedding(nn.Module):
    """(B, count) positions on the bridge, in [0, 1] -> (B, size)."""

    frequencies: Tensor

    def __init__(self, count: int, size: int) -> None:
        super().__init__()
        self.register_buffer("frequencies", math.pi / 2 * 2.0 ** torch.arange(8), persistent=False)
        self.layers = nn.Sequential(nn.Linear(16 * count, size), nn.SiLU(), nn.Linear(size, size), nn.SiLU())

    def forward(self, times: Tensor) -> Tensor:
        angles = (times[..., None] * self.frequencies).flatten(1)
        result: Tensor = self.layers(torch.cat([angles.sin(), angles.cos()], 1).to(times.dtype))
        return result
