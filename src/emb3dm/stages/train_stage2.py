"""Train a new dehazing network on the pseudo-pairs."""

from pathlib import Path

from emb3dm.config.schema import Bridge, Network, Stage2
from emb3dm.data.cache import LatentCache
from emb3dm.data.store import Store
from emb3dm.nn.saved import save_predictor
from emb3dm.processes import is_leader
from emb3dm.training.history import write_history
from emb3dm.training.loop import Log, train
from emb3dm.training.stage2 import Stage2Objective


def run(
    config: Stage2,
    network: Network,
    bridge: Bridge,
    *,
    latents: Path,
    pseudo: Path,
    stage2: Path,
    checkpoint: str | None = None,
    log: Log | None = None,
) -> None:
    objective = Stage2Objective(config, network, bridge, LatentCache(latents), Store(pseudo / "pairs"))
    history = train("train_stage2", objective, config, checkpoint, log)
    if is_leader():
        save_predictor(stage2, objective.model)
        write_history(stage2, history)
