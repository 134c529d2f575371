"""A trained predictor on disk, folded for inference."""

from pathlib import Path
from typing import Any

from safetensors.torch import load_file
from torch import Tensor

from emb3dm.config.schema import Network
from emb3dm.nn.exposure import Exposure
from emb3dm.nn.predictor import Predictor
from emb3dm.nn.rdc import DIFFERENCES, DifferenceConv, fold
from emb3dm.weights import load_module, save_module, save_tensors


def rebuild(description: dict[str, Any]) -> Predictor:
    sizes = {key: description[key] for key in ("channels", "timesteps", "bidirectional")}
    network = Network.model_validate({"whiten": False} | description["network"])
    predictor = Predictor(network, **sizes, folded=True, has_extremes=description.get("has_extremes", False))
    if exposure := description.get("exposure"):
        predictor.exposure = Exposure(**exposure)
    return predictor


def describe(predictor: Predictor) -> dict[str, Any]:
    return {
        "network": predictor.config.model_dump(),
        "channels": predictor.channels,
        "timesteps": predictor.timesteps,
        "bidirectional": predictor.sides == 2,
        "has_extremes": predictor.has_extremes,
        "exposure": predictor.exposure and predictor.exposure._asdict(),
    }


def save_predictor(folder: Path, predictor: Predictor) -> None:
    """Fold `predictor`, in place, and save it. The first block's branches are kept apart, for the report."""
    if isinstance(first := predictor.unet.first_difference(), DifferenceConv):
        save_tensors(str(folder / "branches.safetensors"), first.branch_kernels())
    fold(predictor)
    save_module(folder, predictor, describe(predictor))


def load_predictor(folder: Path) -> Predictor:
    return load_module(folder, rebuild)


def load_branches(folder: Path) -> dict[str, Tensor]:
    kernels = load_file(folder / "branches.safetensors")
    return {name: kernels[name] for name in DIFFERENCES if name in kernels}
