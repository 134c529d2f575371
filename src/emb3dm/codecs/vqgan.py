"""A compact VQGAN that trains in minutes on a CPU."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from emb3dm.codecs.base import Codec
from emb3dm.codecs.pool import PoolCodec
from emb3dm.nn.blocks import zeroed

COMMITMENT = 0.25
LOOKUPS_PER_CALL = 1024


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        first, second = (nn.Conv2d(width, width, 3, padding=1, padding_mode="replicate") for _ in range(2))
        self.layers = nn.Sequential(nn.SiLU(), first, nn.SiLU(), zeroed(second))

    def forward(self, features: Tensor) -> Tensor:
        result: Tensor = features + self.layers(features)
        return result


def _nearest(latents: Tensor, codebook: Tensor) -> Tensor:
    with torch.no_grad(), torch.autocast(latents.device.type, enabled=False):
        codes = codebook.float()
        lengths = codes.square().sum(1)
        vectors = latents.float().movedim(1, -1).flatten(0, 2)
        # An exported graph cannot have a number of chunks that depends on the photo.
        chunks = [vectors] if torch.compiler.is_exporting() else vectors.split(LOOKUPS_PER_CALL)
        nearest = torch.cat([torch.addmm(lengths, chunk, codes.T, alpha=-2).min(1).indices for chunk in chunks])
    return F.embedding(nearest.view_as(latents[:, 0]), codebook).movedim(-1, 1)


class VQGAN(Codec):
    """Every layer works at the latent resolution, and learns a correction to plain pooling.

    The first latent channels start as each cell's mean colour or, with `extremes`, as all of the
    pooling codec's statistics, so colour is right from the first step. Each of the `groups` of
    channels has its own codes. Nothing is normalised over the image, so a crop encodes as the whole does.
    """

    def __init__(self, factor: int, channels: int, width: int, codebook_size: int, groups: int, extremes: bool) -> None:
        super().__init__()
        self.factor, self.channels, self.width = factor, channels, width
        self.base = PoolCodec(factor, extremes)
        self.pooled = self.base.channels if extremes else 3
        cell = 3 * factor**2
        self.encoder = nn.Sequential(
            nn.PixelUnshuffle(factor), nn.Conv2d(cell, width, 1), Residual(width), nn.Conv2d(width, channels, 1)
        )
        with torch.no_grad():
            for weight in self.encoder[-1].parameters():
                weight[: self.pooled] = 0
        self.codebook = nn.Parameter(torch.rand(groups, codebook_size, channels // groups) * 2 - 1)
        self.decoder = nn.Sequential(
            nn.Conv2d(channels, width, 1),
            Residual(width),
            Residual(width),
            zeroed(nn.Conv2d(width, cell, 1)),
            nn.PixelShuffle(factor),
        )

    def design(self) -> dict[str, Any]:
        sizes = {"factor": self.factor, "channels": self.channels, "width": self.width}
        groups, codebook_size, _ = self.codebook.shape
        return {**sizes, "codebook_size": codebook_size, "groups": groups, "extremes": self.base.extremes}

    def encode(self, images: Tensor) -> Tensor:
        base = F.pad(self.base.encode(images)[:, : self.pooled], (0, 0, 0, 0, 0, self.channels - self.pooled))
        latents: Tensor = base + self.encoder(images * 2 - 1)
        return latents

    def quantise(self, latents: Tensor) -> Tensor:
        """Each group's nearest code."""
        parts = latents.chunk(len(self.codebook), 1)
        return torch.cat([_nearest(part, codes) for part, codes in zip(parts, self.codebook, strict=True)], 1)

    def decode(self, latents: Tensor) -> Tensor:
        return self.decode_unrounded(self.quantise(latents))

    def reconstruct(self, images: Tensor) -> tuple[Tensor, Tensor]:
        latents = self.encode(images)
        codes = self.quantise(latents)
        loss = F.mse_loss(codes, latents.detach()) + COMMITMENT * F.mse_loss(latents, codes.detach())
        return self.decode_unrounded(latents + (codes - latents).detach()), loss

    @torch.no_grad()
    def seed_codebook(self, images: Tensor) -> None:
        """Start the codes at latents of real images, so that none starts out of reach."""
        latents = self.encode(images).movedim(1, -1).flatten(0, 2)
        groups, size, _ = self.codebook.shape
        chosen = latents[torch.randint(len(latents), (size,))].view(size, groups, -1).transpose(0, 1)
        self.codebook.copy_(chosen + 0.02 * torch.randn_like(chosen))

    def decode_unrounded(self, latents: Tensor) -> Tensor:
        colour = F.interpolate(latents[:, :3], scale_factor=self.factor, mode="bilinear")
        images: Tensor = (colour + self.decoder(latents) + 1) / 2
        return images
