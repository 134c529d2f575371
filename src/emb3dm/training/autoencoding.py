"""Training or fine-tuning a codec: reconstruction, codebook and patch-discriminator losses."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F

from emb3dm.codecs.base import Codec
from emb3dm.codecs.vqgan import VQGAN
from emb3dm.config.schema import CodecTraining
from emb3dm.data.store import Store
from emb3dm.training.objective import Batch, Example, Objective, decibels, validation_crops

CODEBOOK_SEED_CROPS = 64


def patch_discriminator(width: int = 16) -> nn.Module:
    """Scores each patch of an image as real (above 0) or reconstructed."""
    return nn.Sequential(
        nn.Conv2d(3, width, 3, 2, 1),
        nn.LeakyReLU(0.2),
        nn.Conv2d(width, 2 * width, 3, 2, 1),
        nn.LeakyReLU(0.2),
        nn.Conv2d(2 * width, 4 * width, 3, 2, 1),
        nn.LeakyReLU(0.2),
        nn.Conv2d(4 * width, 1, 3, 1, 1),
    )


class CodecObjective(Objective):
    """`train` and `val` hold single images as pixels in [0, 1]."""

    model: Codec

    def __init__(self, codec: Codec, config: CodecTraining, train: Store, val: Store) -> None:
        super().__init__()
        self.model, self.config = codec.requires_grad_(True), config
        self.train_images, self.val_images, self.images = train, val, len(train)
        self.validation_images = len(val)
        self.size = config.crop * codec.factor
        self.discriminator = patch_discriminator()
        self.adversarial = False
        if isinstance(codec, VQGAN):
            seeds = self.batch(config.seed, 0, range(CODEBOOK_SEED_CROPS))
            codec.seed_codebook(seeds["image"])

    def begin(self, step: int, steps: int, averaged: nn.Module) -> None:
        self.adversarial = self.config.adversarial_weight > 0 and 2 * step >= steps

    def mode(self) -> object:
        return self.adversarial

    def example(self, rng: np.random.Generator) -> Example:
        return {"image": self.train_images.crop(rng, self.size, flip=True)[0]}

    def forward(self, batch: Batch) -> Tensor:
        images = batch["image"].contiguous(memory_format=torch.channels_last)
        rebuilt, codebook = self.model.reconstruct(images)
        loss = F.l1_loss(rebuilt, images) + self.config.codebook_weight * codebook
        if not self.adversarial:
            return loss
        # One backward pass serves both players: each sees the other's side detached.
        frozen = {name: weight.detach() for name, weight in self.discriminator.named_parameters()}
        fooling = -functional_call(self.discriminator, frozen, (rebuilt,)).mean()
        real, fake = self.discriminator(torch.cat([images, rebuilt.detach()])).chunk(2)
        hinge = F.relu(1 - real).mean() + F.relu(1 + fake).mean()
        contest = self.config.adversarial_weight * (fooling + hinge)
        # Only its gradient counts: its value would look like a sudden divergence.
        total: Tensor = loss + (contest - contest.detach())
        return total

    def validate(self, model: nn.Module, device: torch.device) -> float:
        assert isinstance(model, Codec)
        scores = []
        for index in range(len(self.val_images)):
            images = validation_crops(self.val_images, index, self.size)[:, 0].to(device)
            scores.append(decibels(2 * model.decode(model.encode(images)), 2 * images))
        return float(torch.stack(scores).mean())
