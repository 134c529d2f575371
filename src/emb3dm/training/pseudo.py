"""Pseudo-labels: the frozen stage 1 makes the missing side of each unpaired latent."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from emb3dm.bridge.process import BrownianBridge
from emb3dm.bridge.sampler import sample
from emb3dm.bridge.windows import windowed
from emb3dm.config.schema import PseudoLabel
from emb3dm.data.cache import LatentCache
from emb3dm.device import mixed_precision
from emb3dm.errors import UserError
from emb3dm.nn.predictor import Predictor

CHUNK = 128
LATENTS_PER_BATCH = 65536

Chunk = tuple[str, range]
"""A side, `clear` or `hazy`, and a run of its records. A chunk is labelled the same way
whichever process takes it."""


def chunks(cache: LatentCache, config: PseudoLabel) -> list[Chunk]:
    sides = ("clear", "hazy") if config.sources == "both" else (config.sources,)
    counts = {side: len(cache.unpaired(side)[0]) for side in sides}
    if not any(counts.values()):
        raise UserError(f"pseudo_label.sources is {config.sources}, but no unpaired image is {config.sources}")
    return [
        (side, range(first, min(first + CHUNK, count)))
        for side, count in counts.items()
        for first in range(0, count, CHUNK)
    ]


@torch.inference_mode()
def label(
    chunk: Chunk, cache: LatentCache, teacher: Predictor, bridge: BrownianBridge, config: PseudoLabel
) -> Iterator[Tensor]:
    """(2, C, H, W) pseudo-pairs, clear then hazy. Records of one size are sampled as a batch."""
    side, indices = chunk
    store, position = cache.unpaired(side)
    device = next(teacher.parameters()).device
    predict = windowed(teacher.towards("haze" if side == "clear" else "dehaze"), config.window, config.stride)
    by_size = defaultdict(list)
    for index in indices:
        by_size[tuple(store.shapes[index, 2:])].append(index)
    for (height, width), members in by_size.items():
        per_batch = max(LATENTS_PER_BATCH // int(height * width), 1)
        for first in range(0, len(members), per_batch):
            known = torch.stack([store[index][position] for index in members[first : first + per_batch]]).to(device)
            seed = int(np.random.default_rng([config.seed, side == "clear", members[first]]).integers(2**63))
            with mixed_precision(device, "fp32" if device.type == "cpu" else "auto"):
                made = sample(bridge, predict, known, config.steps, seed if config.stochastic else None)
            yield from torch.stack([known, made] if side == "clear" else [made, known], 1)
