"""What both stages share: noisy states on the two bridges, the L1 loss, and validation."""

import numpy as np
import torch
from torch import Tensor, nn

from emb3dm.bridge.process import BrownianBridge
from emb3dm.config.schema import Bridge, BridgeTraining, Network
from emb3dm.data.cache import LatentCache
from emb3dm.data.store import Store
from emb3dm.nn.predictor import Predictor
from emb3dm.training.objective import Batch, Objective, decibels, validation_crops


class BridgeObjective(Objective):
    """An example is a `pair` (clear, hazy), the two `steps`, and each state's scaled `noise`."""

    model: Predictor

    def __init__(
        self, config: BridgeTraining, network: Network, bridge: Bridge, cache: LatentCache, bidirectional: bool
    ) -> None:
        super().__init__()
        torch.manual_seed(config.seed)
        self.config, self.cache = config, cache
        self.bridge = BrownianBridge(bridge.timesteps, bridge.variance_factor)
        self.model = Predictor(network, cache.channels, bridge.timesteps, bidirectional)

    def crop(self, store: Store, rng: np.random.Generator) -> Tensor:
        return store.crop(rng, self.config.crop, self.cache.flips)

    def pair(self, store: Store, rng: np.random.Generator) -> Tensor:
        """A crop of a pair, its haze thinned or thickened.

        Under the scattering model, scaling hazy - clear scales 1 - transmission.
        """
        pair = self.crop(store, rng)
        jitter = self.config.density_jitter
        pair[1] = pair[0].lerp(pair[1], 1 + rng.uniform(-jitter, jitter / 2))
        return pair

    def timestep(self, rng: np.random.Generator, corner_share: float) -> int:
        last = self.bridge.timesteps
        return last if rng.random() < corner_share else int(rng.integers(1, last + 1))

    def noised(self, pair: Tensor, steps: tuple[int, int], rng: np.random.Generator) -> Batch:
        noise = torch.zeros_like(pair)
        for side, step in enumerate(steps):
            if variance := self.bridge.variance(step):
                noise[side] = torch.from_numpy(rng.standard_normal(pair.shape[1:], np.float32)) * variance**0.5
        return {"pair": pair, "steps": torch.tensor(steps, dtype=torch.float32), "noise": noise}

    def forward(self, batch: Batch) -> Tensor:
        pair, steps = batch["pair"], batch["steps"]
        states = self.bridge.mean(pair, pair.flip(1), steps[..., None, None, None]) + batch["noise"]
        sides = self.model.sides
        errors = (self.model(states, steps) - pair[:, :sides]).abs().mean((2, 3, 4))
        # An image at timestep 0 is given, so there is nothing to learn from predicting it.
        unknown = steps[:, :sides] > 0
        loss: Tensor = ((errors * unknown).sum(1) / unknown.sum(1)).mean()
        return loss

    def validate(self, model: nn.Module, device: torch.device) -> float:
        """One-step dehazing of the validation pairs, scored in latent space."""
        assert isinstance(model, Predictor)
        dehaze, scores = model.towards("dehaze"), []
        for index in range(len(self.cache.val)):
            clear, hazy = validation_crops(self.cache.val, index, self.config.crop).to(device).unbind(1)
            scores.append(decibels(dehaze(hazy, hazy, self.bridge.timesteps), clear))
        return float(torch.stack(scores).mean())
