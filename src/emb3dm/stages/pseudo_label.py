"""Make pseudo-pairs from the unpaired latents, with the frozen stage 1."""

from pathlib import Path

from emb3dm.bridge.process import BrownianBridge
from emb3dm.config.schema import Bridge, PseudoLabel
from emb3dm.data.cache import LatentCache
from emb3dm.data.shards import WHOLE, Shard
from emb3dm.data.store import write_store
from emb3dm.device import best_device, place
from emb3dm.nn.saved import load_predictor
from emb3dm.progress import track
from emb3dm.training.pseudo import chunks, label


def run(
    config: PseudoLabel, bridge: Bridge, *, latents: Path, stage1: Path, pseudo: Path, shard: Shard = WHOLE
) -> None:
    cache, teacher = LatentCache(latents), place(load_predictor(stage1), best_device())
    process = BrownianBridge(bridge.timesteps, bridge.variance_factor)
    work = shard.of(chunks(cache, config))
    pairs = (pair for chunk in work for pair in label(chunk, cache, teacher, process, config))
    write_store(pseudo / "pairs", track(pairs, "pseudo_label", sum(len(indices) for _, indices in work)))
