"""A compact VQGAN that trains in minutes on a CPU."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from emb3dm.codecs.base import Codec
from emb3dm.nn.blocks import zeroed

COMMITMENT = 0.25
LOOKUPS_PER_CALL = 16384


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        first, second = (nn.Conv2d(width, width, 3, padding=1, padding_mode="replicate") for _ in range(2))
        self.layers = nn.Sequential(nn.SiLU(), first, nn.SiLU(), zeroed(second))

    def forward(self, features: Tensor) -> Tensor:
        result: Tensor = features + self.layers(features)
        return result


class VQGAN(Codec):
    """Every layer works at the latent resolution, and learns a correction to plain pooling.

    The first three latent channels start as each cell's mean colour, so colour is right from
    the first step. Nothing is normalised over the image, so a crop encodes as the whole does.
    """

    def __init__(self, factor: int, channels: int, width: int, codebook_size: int) -> None:
        super().__init__()
        self.factor, self.channels, self.width = factor, channels, width
        cell = 3 * factor**2
        self.encoder = nn.Sequential(
            nn.PixelUnshuffle(factor), nn.Conv2d(cell, width, 1), Residual(width), nn.Conv2d(width, channels, 1)
        )
        self.codebook = nn.Parameter(torch.rand(codebook_size, channels) * 2 - 1)
        self.decoder = nn.Sequential(
            nn.Conv2d(channels, width, 1),
            Residual(width),
            Residual(width),
            zeroed(nn.Conv2d(width, cell, 1)),
            nn.PixelShuffle(factor),
        )

    def design(self) -> dict[str, Any]:
        sizes = {"factor": self.factor, "channels": self.channels, "width": self.width}
        return {**sizes, "codebook_size": len(self.codebook)}

    def encode(self, images: Tensor) -> Tensor:
        images = images * 2 - 1
        colour = F.pad(F.avg_pool2d(images, self.factor), (0, 0, 0, 0, 0, self.channels - 3))
        latents: Tensor = colour + self.encoder(images)
        return latents

    def quantise(self, latents: Tensor) -> Tensor:
        """Each latent's nearest code."""
        with torch.no_grad(), torch.autocast(latents.device.type, enabled=False):
            codes = self.codebook.float()
            lengths = codes.square().sum(1)
            vectors = latents.float().movedim(1, -1).flatten(0, 2)
            # An exported graph cannot have a number of chunks that depends on the photo.
            chunks = [vectors] if torch.compiler.is_exporting() else vectors.split(LOOKUPS_PER_CALL)
            nearest = torch.cat([torch.addmm(lengths, chunk, codes.T, alpha=-2).min(1).indices for chunk in chunks])
        return F.embedding(nearest.view_as(latents[:, 0]), self.codebook).movedim(-1, 1)

    def decode(self, latents: Tensor) -> Tensor:
        return self._render(self.quantise(latents))

    def reconstruct(self, images: Tensor) -> tuple[Tensor, Tensor]:
        latents = self.encode(images)
        codes = self.quantise(latents)
        loss = F.mse_loss(codes, latents.detach()) + COMMITMENT * F.mse_loss(latents, codes.detach())
        return self._render(latents + (codes - latents).detach()), loss

    @torch.no_grad()
    def seed_codebook(self, images: Tensor) -> None:
        """Start the codes at latents of real images, so that none starts out of reach."""
        latents = self.encode(images).movedim(1, -1).flatten(0, 2)
        chosen = latents[torch.randint(len(latents), (len(self.codebook),))]
        self.codebook.copy_(chosen + 0.02 * torch.randn_like(chosen))

    def _render(self, codes: Tensor) -> Tensor:
        colour = F.interpolate(codes[:, :3], scale_factor=self.factor, mode="bilinear")
        images: Tensor = (colour + self.decoder(codes) + 1) / 2
        return images
