"""A trained predictor on disk, folded for inference."""

from pathlib import Path
from typing import Any

from emb3dm.config.schema import Network
from emb3dm.nn.predictor import Predictor
from emb3dm.nn.rdc import fold
from emb3dm.weights import load_module, save_module


def rebuild(description: dict[str, Any]) -> Predictor:
    sizes = {key: description[key] for key in ("channels", "timesteps", "bidirectional")}
    return Predictor(Network.model_validate(description["network"]), **sizes, folded=True)


def describe(predictor: Predictor) -> dict[str, Any]:
    return {
        "network": predictor.config.model_dump(),
        "channels": predictor.channels,
        "timesteps": predictor.timesteps,
        "bidirectional": predictor.sides == 2,
    }


def save_predictor(folder: Path, predictor: Predictor) -> None:
    """Fold `predictor`, in place, and save it."""
    fold(predictor)
    save_module(folder, predictor, describe(predictor))


def load_predictor(folder: Path) -> Predictor:
    return load_module(folder, rebuild)
