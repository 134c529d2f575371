"""Stage 2: a new network learns to dehaze from pseudo-pairs, and from a share of real ones."""

import numpy as np

from emb3dm.config.schema import Bridge, Network, Stage2
from emb3dm.data.cache import LatentCache
from emb3dm.data.store import Store
from emb3dm.training.bridging import BridgeObjective
from emb3dm.training.fading import faded
from emb3dm.training.objective import Example


class Stage2Objective(BridgeObjective):
    config: Stage2

    def __init__(self, config: Stage2, network: Network, bridge: Bridge, cache: LatentCache, pseudo: Store) -> None:
        super().__init__(config, network, bridge, cache, bidirectional=False)
        self.pseudo = pseudo
        real = len(cache.paired) if config.real_share else 0
        self.images = max(len(pseudo), real) // cache.variants
        self.fades = config.faded_share > 0 and cache.statistics

    def clear_crop(self, rng: np.random.Generator) -> np.ndarray:
        unpaired = len(self.cache.clear) and rng.random() < 0.5
        return self.crop(self.cache.clear if unpaired else self.cache.paired, rng)[0, ...]

    def example(self, rng: np.random.Generator) -> Example:
        if self.fades and rng.random() < self.config.faded_share:
            clear = faded(lambda: self.clear_crop(rng), rng)
            return self.dehazing(np.stack([clear, clear]), rng, real=False) | {"density": 0}
        real = rng.random() < self.config.real_share
        return self.dehazing(self.crop(self.cache.paired if real else self.pseudo, rng), rng, real)

    def dehazing(self, pair: np.ndarray, rng: np.random.Generator, real: bool) -> Example:
        return self.example_of(pair, (self.timestep(rng, self.config.corner_share), 0), rng, real)
