"""Logging a model folder as an MLflow model, with its code and no pickle."""

import json
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import mlflow
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema

PACKAGE = Path(__file__).parents[1]
REQUIREMENTS = ("mlflow", "torch", "numpy", "pillow", "pydantic", "safetensors", "pandas")


def log_model(model: Path) -> str:
    """Log under the active run, and return the model's URI."""
    pretrained = json.loads((model / "config.json").read_bytes())["codec"]["kind"] == "pretrained"
    packages = (*REQUIREMENTS, "diffusers") if pretrained else REQUIREMENTS
    with tempfile.TemporaryDirectory() as scratch:
        # MLflow keeps each folder's own name, and the loader looks for these two.
        weights = shutil.copytree(model, Path(scratch, "model"))
        code = shutil.copytree(PACKAGE, Path(scratch, "emb3dm"), ignore=shutil.ignore_patterns("__pycache__"))
        info = mlflow.pyfunc.log_model(
            name="model",
            python_model=str(PACKAGE / "registry" / "pyfunc.py"),
            artifacts={"model": str(weights)},
            code_paths=[str(code)],
            signature=ModelSignature(Schema([ColSpec("binary", "image")]), Schema([ColSpec("string", "image")])),
            pip_requirements=[f"{name}=={version(name).split('+')[0]}" for name in packages],
        )
    return str(info.model_uri)
