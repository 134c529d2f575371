"""Stage 1: one network learns both directions, by Algorithm 1 or by explicit EM rounds."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from emb3dm.config.schema import Bridge, Network, Stage1
from emb3dm.data.cache import LatentCache
from emb3dm.nn.predictor import Direction
from emb3dm.training.bridging import BridgeObjective
from emb3dm.training.objective import Batch, Example


class Stage1Objective(BridgeObjective):
    """With EM rounds, the second half of training alternates two phases, each with a fresh teacher.

    Eq. 7: the teacher hazes clear images, and the model learns to dehaze them.
    Eq. 8: the teacher dehazes hazy images, and the model learns to haze them again.
    """

    config: Stage1

    def __init__(self, config: Stage1, network: Network, bridge: Bridge, cache: LatentCache) -> None:
        super().__init__(config, network, bridge, cache, bidirectional=True)
        self.teacher = copy.deepcopy(self.model).requires_grad_(False) if config.em_rounds else None
        self.learning: Direction | None = None
        unpaired = len(cache.clear) + len(cache.hazy) if config.em_rounds else 0
        self.images = (len(cache.paired) + unpaired) // cache.variants

    def phase(self, step: int, steps: int) -> int:
        """Which half of which round a step is in; negative before the rounds."""
        return (2 * step - steps) * 2 * self.config.em_rounds // steps

    def begin(self, step: int, steps: int, averaged: nn.Module) -> None:
        phase = self.phase(step, steps)
        if self.teacher is None or phase < 0:
            return
        self.learning = "haze" if phase % 2 else "dehaze"
        if phase != self.phase(step - 1, steps):
            self.teacher.load_state_dict(averaged.state_dict())

    def mode(self) -> object:
        return self.learning

    def steps(self, rng: np.random.Generator, dehaze: bool) -> tuple[int, int]:
        step = self.timestep(rng, self.config.corner_share)
        return (step, 0) if dehaze else (0, step)

    def example(self, rng: np.random.Generator) -> Example:
        pseudo = self.learning is not None and rng.random() >= self.config.em_real_share
        if pseudo:
            dehaze = self.learning == "dehaze"
            store, side = self.cache.unpaired("clear" if dehaze else "hazy")
            if not len(store):  # the user's unpaired photos are all of the other kind
                store, side = self.cache.paired, int(not dehaze)
            # Both sides hold the known image until the teacher replaces one.
            pair, steps = self.crop(store, rng)[[side, side]], self.steps(rng, dehaze)
        else:
            if self.config.timesteps == "edges":
                steps = self.steps(rng, rng.random() < self.config.dehaze_share)
            else:
                steps = self.timestep(rng, 0), self.timestep(rng, 0)
            pair = self.crop(self.cache.paired, rng)
        return {**self.example_of(pair, steps, rng, not pseudo), "pseudo": pseudo}

    def forward(self, batch: Batch) -> Tensor:
        if self.teacher is None or self.learning is None:
            return super().forward(batch)
        pair = batch["pair"].clone()
        made = int(self.learning == "dehaze")
        known = pair[:, 1 - made]
        with torch.no_grad():
            label = self.teacher.towards("haze" if made else "dehaze")(known, known, self.bridge.timesteps)
        pair[:, made] = torch.where(batch["pseudo"][:, None, None, None] > 0, label, pair[:, made])
        return super().forward({**batch, "pair": pair})
