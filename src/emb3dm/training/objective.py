"""What the training loop needs to know about a task."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from emb3dm.data.store import Store

Batch = dict[str, Tensor]
Example = dict[str, Any]
"""Numbers and arrays, which are cheaper to draw than tensors. Each becomes floats in a batch."""

CROPS_PER_VALIDATION_IMAGE = 3


def _stacked(values: list[Any]) -> Tensor:
    return torch.from_numpy(np.array(values)).float()


class Objective(nn.Module, ABC):
    """A `model` to train, and whatever helps to: a frozen teacher, a discriminator."""

    model: nn.Module
    images: int
    """How many images there are to learn from, which bounds the training's length."""
    validation_images: int

    def begin(self, step: int, steps: int, averaged: nn.Module) -> None:
        """Called before each step, with the averaged weights of `model`."""

    def mode(self) -> object:
        """Whatever `begin` sets that makes `example` draw otherwise, or `forward` run other operations."""
        return None

    @abstractmethod
    def example(self, rng: np.random.Generator) -> Example:
        """One training example, drawn with `rng` and nothing else."""

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """The mean loss over a batch of examples."""

    @abstractmethod
    def validate(self, model: nn.Module, device: torch.device) -> float:
        """A score in dB on the validation images; higher is better."""

    def batch(self, seed: int, step: int, members: range) -> Batch:
        """Part of a step's batch. Each example has a seed of its own, so that a step's batch is
        the same after a restart and however it is shared among processes."""
        examples = [self.example(np.random.default_rng([seed, step, i])) for i in members]
        return {name: _stacked([each[name] for each in examples]) for name in examples[0]}


def validation_crops(store: Store, index: int, size: int) -> Tensor:
    """The same few (sides, C, size, size) crops of a record at every call, stacked."""
    rng = np.random.default_rng(index)
    return _stacked([store.crop(rng, size, index=index) for _ in range(CROPS_PER_VALIDATION_IMAGE)])


def decibels(predicted: Tensor, target: Tensor) -> Tensor:
    """PSNR, for values that span [-1, 1]."""
    return 10 * torch.log10(4 / ((predicted - target).square().mean() + 1e-8))
