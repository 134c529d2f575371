"""What both stages share: noisy states on the two bridges, the L1 loss, and validation."""

import numpy as np
import torch
from torch import Tensor, nn

from emb3dm.bridge.process import BrownianBridge
from emb3dm.config.schema import Bridge, BridgeTraining, Network
from emb3dm.data.cache import LatentCache
from emb3dm.data.store import Store
from emb3dm.nn.exposure import Exposure
from emb3dm.nn.predictor import Predictor
from emb3dm.processes import is_leader
from emb3dm.training.augment import Air, behind, blended, recoloured, toned, transplanted
from emb3dm.training.foregrounds import CLEAR_PER_FOREGROUND, foreground, lacks_foregrounds
from emb3dm.training.objective import Batch, Example, Objective, decibels, validation_crops
from emb3dm.training.overlays import overlay

PAIRED_SCENE_SHARE = 0.5
"""With few scenes, the chance that a crop which keeps no unpaired scene takes another pair's."""


class BridgeObjective(Objective):
    """An example is a `pair` (clear, hazy), the two `steps`, each state's scaled `noise`, and the draws
    that augment it. `augmented` applies those to a whole batch, on the training device."""

    model: Predictor

    def __init__(
        self, config: BridgeTraining, network: Network, bridge: Bridge, cache: LatentCache, bidirectional: bool
    ) -> None:
        super().__init__()
        torch.manual_seed(config.seed)
        self.config, self.cache, self.validation_images = config, cache, len(cache.val)
        self.bridge = BrownianBridge(bridge.timesteps, bridge.variance_factor)
        self.model = Predictor(
            network, cache.channels, bridge.timesteps, bidirectional, has_extremes=cache.has_extremes
        )
        if self.model.reader:
            self.model.reader.fit(lambda: cache.originals(cache.paired))
        if cache.statistics:
            self.model.exposure = Exposure.of(cache.originals(cache.paired))
        self.scarcity = min(config.few_scenes / cache.scenes, 1)
        self.transplants = config.transplant_share > 0
        self.relights = config.relight_share > 0
        self.overlays = config.overlay_share > 0 and cache.statistics
        self.foreground_share = config.foreground_share and config.foreground_share * lacks_foregrounds(cache)
        if self.foreground_share and is_leader():
            print("the unpaired hazy photos have clear foregrounds that the pairs lack, so foreground_share applies")
        self.clear_share = config.clear_share + CLEAR_PER_FOREGROUND * self.foreground_share

    def crop(self, store: Store, rng: np.random.Generator) -> np.ndarray:
        """With few scenes, the model must not rely on which way is up in them."""
        turn = self.cache.statistics and rng.random() < self.scarcity
        return store.crop(rng, self.config.crop, self.cache.statistics, turn)

    def other_scene(self, rng: np.random.Generator) -> np.ndarray | None:
        """A clear crop to put under a real pair's haze: of an unpaired image, or of another pair."""
        unpaired, paired = self.cache.clear, self.cache.paired
        if rng.random() < self.config.transplant_share * len(unpaired) / (len(unpaired) + len(paired)):
            return self.crop(unpaired, rng)[0, ...]
        if self.transplants and rng.random() < max(PAIRED_SCENE_SHARE * self.scarcity, self.config.swap_share):
            return self.crop(paired, rng)[0, ...]
        return None

    def timestep(self, rng: np.random.Generator, corner_share: float) -> int:
        last = self.bridge.timesteps
        return last if rng.random() < corner_share else int(rng.integers(1, last + 1))

    def example_of(self, pair: np.ndarray, steps: tuple[int, int], rng: np.random.Generator, real: bool) -> Example:
        dehaze, jitter = steps[0] > 0, self.config.density_jitter
        scene = self.other_scene(rng) if real and dehaze else None
        density = 0 if dehaze and rng.random() < self.clear_share else 1 + rng.uniform(-jitter, jitter / 2)
        saturation = 1 - self.scarcity * rng.uniform(-0.3, 1)
        gains = np.exp(self.scarcity * (rng.normal(0, 0.15) + rng.normal(0, 0.08, 3)))
        relit = rng.random() < self.config.relight_share
        light = np.exp(relit * (rng.normal(0, 0.07, 3) - rng.uniform(0, 0.5)))
        noise = np.zeros(pair.shape, np.float32)
        for side, step in enumerate(steps):
            if variance := self.bridge.variance(step):
                noise[side] = rng.standard_normal(pair.shape[1:], np.float32) * variance**0.5
        drawn = {"pair": pair, "scene": pair[0] if scene is None else scene, "moved": scene is not None, "noise": noise}
        drawn |= {"steps": steps, "density": density, "saturation": saturation, "gains": gains, "light": light}
        if self.cache.statistics:
            depth, airlight, tone = rng.uniform(-1, 1, 3)
            drawn |= {
                "density": np.exp(jitter * depth) if density else 0,
                "airlight": self.config.airlight_jitter * airlight,
                "gamma": np.exp(self.config.tone_jitter * tone),
            }
            if scene is not None and rng.random() < self.config.blend_share:
                drawn["scene"] = blended(scene, self.crop(self.cache.paired, rng)[0], rng.uniform(0, 0.5))
        if self.overlays:
            drawn |= overlay(self.cache.channels, self.config.crop, self.config.overlay_share, rng)
        if self.foreground_share:
            share = self.foreground_share * dehaze
            drawn |= foreground(pair[0], lambda: self.crop(self.cache.paired, rng)[0], share, rng)
        return drawn

    def augmented(self, batch: Batch) -> Tensor:
        """The pairs, with their new scenes, densities and light."""
        each = {name: values[:, None, None, None] for name, values in batch.items() if values.ndim == 1}
        augment = self.augmented_statistics if self.cache.statistics else self.augmented_levels
        return torch.stack(augment(batch, each), 1)

    def augmented_levels(self, batch: Batch, each: Batch) -> list[Tensor]:
        (clear, hazy), scene, moved = batch["pair"].unbind(1), batch["scene"], each["moved"] > 0
        if self.transplants:
            hazy = torch.where(moved, transplanted(clear, hazy, scene, statistics=False), hazy)
            clear = torch.where(moved, scene, clear)
        return [clear, clear.lerp(hazy, each["density"])]  # which scales 1 - transmission

    def augmented_statistics(self, batch: Batch, each: Batch) -> list[Tensor]:
        (clear, hazy), scene, moved = batch["pair"].unbind(1), batch["scene"], each["moved"] > 0
        air = Air.between(clear, hazy)
        other = air.changed(each["density"] * batch.get("depth", 1), each["airlight"])
        hazy = hazy + (other.over(clear) - air.over(clear))
        if self.transplants:
            scene = toned(recoloured(scene, batch["saturation"], batch["gains"]), each["gamma"])
            # Real haze is often tinted or unevenly lit, and then needs a transmission for each colour.
            veiled = torch.where(air.fits(), other.smoothed().over(scene), transplanted(clear, hazy, scene, True))
            clear, hazy = torch.where(moved, scene, clear), torch.where(moved, veiled, hazy)
        sides = [clear, torch.where(each["density"] > 0, hazy, clear)]
        if self.foreground_share:
            sides = [behind(side, batch["front"], batch["cover"]) for side in sides]
        if self.relights:
            sides = [recoloured(side, torch.ones_like(batch["saturation"]), batch["light"]) for side in sides]
        if self.overlays:
            sides = [behind(side, batch["ink"], batch["inked"]) for side in sides]
        return sides

    def forward(self, batch: Batch) -> Tensor:
        pair, steps = self.augmented(batch), batch["steps"]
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
        dehaze = model.towards("dehaze")
        scores = []
        for index in range(len(self.cache.val)):
            clear, hazy = validation_crops(self.cache.val, index, self.config.crop).to(device).unbind(1)
            scores.append(decibels(dehaze(hazy, hazy, self.bridge.timesteps), clear))
        return float(torch.stack(scores).mean())
