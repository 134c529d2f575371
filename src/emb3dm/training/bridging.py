"""What both stages share: noisy states on the two bridges, the L1 loss, and validation."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from emb3dm.bridge.process import BrownianBridge
from emb3dm.config.schema import Bridge, BridgeTraining, Network
from emb3dm.data.cache import LatentCache
from emb3dm.data.store import Store
from emb3dm.nn.predictor import Predictor
from emb3dm.training.objective import Batch, Objective, decibels, validation_crops


def transplanted(pair: Tensor, scene: Tensor) -> Tensor:
    """`scene`, a (C, H, W) clear latent, paired with itself under the haze of `pair`.

    By the scattering model, hazy = t clear + (1 - t) airlight, so another scene in the same air
    gives hazy + t (scene - clear). The transmission t is the local slope of hazy on clear.
    """
    clear, hazy = pair
    local = F.avg_pool2d(torch.stack([clear, hazy, clear * clear, clear * hazy]), 3, 1, 1, count_include_pad=False)
    variance, covariance = (local[2:] - local[0] * local[:2]).sum(1) + 1e-3
    return torch.stack([scene, hazy + (covariance / variance).clamp(0.02, 1.2) * (scene - clear)])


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

    def real_pair(self, rng: np.random.Generator, dehaze: bool) -> Tensor:
        """A crop of a real pair or, to learn dehazing from, of its haze on an unpaired clear image."""
        pair, scenes = self.crop(self.cache.paired, rng), self.cache.clear
        unpaired = len(scenes) / (len(scenes) + len(self.cache.paired))
        if dehaze and rng.random() < self.config.transplant_share * unpaired:
            return transplanted(pair, self.crop(scenes, rng)[0])
        return pair

    def jittered(self, pair: Tensor, rng: np.random.Generator, dehaze: bool) -> Tensor:
        """The pair, with its haze thinned or thickened in place.

        Under the scattering model, scaling hazy - clear scales 1 - transmission.
        """
        jitter = self.config.density_jitter
        hazeless = dehaze and rng.random() < self.config.clear_share
        pair[1] = pair[0].lerp(pair[1], 0 if hazeless else 1 + rng.uniform(-jitter, jitter / 2))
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
