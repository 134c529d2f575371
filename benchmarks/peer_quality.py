"""Train a peer on a workspace's pairs for a set time, and score it on the same test split.

python benchmarks/peer_quality.py WORKSPACE PEER CORE_MINUTES
"""

import copy
import math
import sys
import time
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from peers import Peer
from torch import Tensor
from torch.nn import functional as F

from emb3dm.config.schema import Evaluate
from emb3dm.data.pixels import from_batch, to_batch
from emb3dm.data.samples import read_samples
from emb3dm.device import place
from emb3dm.evaluation.metrics import Scorer

CROP, BATCH, LEARNING_RATE, CANDIDATES = 128, 4, 1e-3, (0.5, 0.75, 1.0)


def crop(pair: list[Tensor], rng: np.random.Generator) -> Tensor:
    top, left = (rng.integers(side - CROP + 1) for side in pair[0].shape[:2])
    both = torch.cat([to_batch(image[top : top + CROP, left : left + CROP]) for image in pair])
    return both.flip(-1) if rng.random() < 0.5 else both


def train(peer: Peer, pairs: list[list[Tensor]], seconds: float) -> list[Peer]:
    """AdamW with an L1 loss and a cosine schedule. Returns the network at a few points along the way."""
    optimizer, rng, start = torch.optim.AdamW(peer.parameters()), np.random.default_rng(0), time.process_time()
    snapshots = []
    for end in CANDIDATES:
        while (done := (time.process_time() - start) / seconds) < end:
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(done / 0.03, (1 + math.cos(math.pi * done)) / 2)
            clear, hazy = torch.stack([crop(pairs[i], rng) for i in rng.integers(len(pairs), size=BATCH)]).unbind(1)
            F.l1_loss(peer(hazy.contiguous(memory_format=torch.channels_last)), clear).backward()
            optimizer.step()
            optimizer.zero_grad()
        snapshots.append(copy.deepcopy(peer).eval().requires_grad_(False))
    return snapshots


def main(workspace: str, peer_name: str, core_minutes: str) -> None:
    samples, scorer = read_samples(Path(workspace, "artifacts/split/manifest.csv")), Scorer(Evaluate(no_reference=[]))
    paired, val, test = (
        [sample.read(Path(workspace, "data")) for sample in samples if sample.split == name]
        for name in ("paired", "val", "test")
    )
    torch.manual_seed(0)
    snapshots = train(place(Peer(peer_name), torch.device("cpu")), paired, 60 * float(core_minutes))
    best = max(snapshots, key=lambda p: fmean(scorer.peak_ratio(from_batch(p(to_batch(h))), c) for c, h in val))
    print(scorer.mean([scorer(from_batch(best(to_batch(hazy))), clear) for clear, hazy in test]))


if __name__ == "__main__":
    main(*sys.argv[1:])
