"""Train the network that both dehazes and makes haze."""

from pathlib import Path

from emb3dm.config.schema import Bridge, Network, Stage1
from emb3dm.data.cache import LatentCache
from emb3dm.nn.saved import save_predictor
from emb3dm.processes import is_leader
from emb3dm.training.history import write_history
from emb3dm.training.loop import Log, train
from emb3dm.training.stage1 import Stage1Objective


def run(
    config: Stage1,
    network: Network,
    bridge: Bridge,
    *,
    latents: Path,
    stage1: Path,
    checkpoint: str | None = None,
    log: Log | None = None,
) -> None:
    objective = Stage1Objective(config, network, bridge, LatentCache(latents))
    history = train("train_stage1", objective, config, checkpoint, log)
    if is_leader():
        save_predictor(stage1, objective.model)
        write_history(stage1, history)
