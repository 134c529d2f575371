"""Logging a model folder as an MLflow model, with its code and no pickle."""

import json
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import mlflow
import pandas as pd
import torch
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from emb3dm.data.images import encode_photo
from emb3dm.data.photo import Photo
from emb3dm.data.trained_on import write_trained_on
from emb3dm.files import PACKAGE

REQUIREMENTS = ("mlflow", "torch", "numpy", "pillow", "pillow-heif", "imagecodecs", "pydantic", "safetensors", "pandas")
TRAINED_ON = "trained_on.csv"

SIGNATURE = ModelSignature(
    Schema([ColSpec("binary", "image")]),
    Schema([ColSpec("string", "image")]),
    ParamSchema([ParamSpec("format", "string", ""), ParamSpec("steps", "long", 0)]),
)


def _example() -> pd.DataFrame:
    """A grey ramp, so that none of the user's photos travels with the model."""
    ramp = torch.arange(160, 224, 2, dtype=torch.uint8)[:, None, None].repeat(1, 32, 3)
    return pd.DataFrame({"image": [encode_photo(Photo(ramp), "PNG")]})


def requirements(model: Path) -> list[str]:
    pretrained = json.loads((model / "config.json").read_bytes())["codec"]["kind"] == "pretrained"
    packages = (*REQUIREMENTS, "diffusers") if pretrained else REQUIREMENTS
    return [f"{name}=={version(name).split('+')[0]}" for name in packages]


def log_model(model: Path, training_set: Path) -> str:
    """Log under the active run, and return the model's URI."""
    with tempfile.TemporaryDirectory() as scratch:
        # MLflow keeps each file's and folder's own name, and the loaders look for these.
        weights = shutil.copytree(model, Path(scratch, "model"))
        code = shutil.copytree(PACKAGE, Path(scratch, "emb3dm"), ignore=shutil.ignore_patterns("__pycache__"))
        write_trained_on(trained_on := Path(scratch, TRAINED_ON), training_set)
        info = mlflow.pyfunc.log_model(
            name="model",
            python_model=str(PACKAGE / "registry" / "pyfunc.py"),
            artifacts={"model": str(weights), "trained_on": str(trained_on)},
            code_paths=[str(code)],
            signature=SIGNATURE,
            input_example=_example(),
            pip_requirements=requirements(model),
        )
    return str(info.model_uri)
