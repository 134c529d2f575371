"""Semi-supervised image dehazing with a bidirectional Brownian bridge (EM-B³DM)."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from emb3dm.data.images import read_photo, write_photo
    from emb3dm.restore.dehazer import Dehazer

__all__ = ["Dehazer", "read_photo", "write_photo"]

# Dependencies read these when they are imported, so they are set before any of them is.
for _name, _value in {
    "DVC_NO_ANALYTICS": "1",
    "GOMP_SPINCOUNT": "10000",  # PyTorch's idle threads otherwise spin for so long that a busy CPU crawls
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "4",  # half a minute; MLflow's own 7 take four minutes to fail
    "MLFLOW_MODEL_CATALOG_URI": "",
}.items():
    os.environ.setdefault(_name, _value)


def __getattr__(name: str) -> object:
    """Import PyTorch only for those who ask for what needs it."""
    if name in __all__:
        return getattr(import_module("emb3dm.restore.dehazer" if name == "Dehazer" else "emb3dm.data.images"), name)
    raise AttributeError(f"module 'emb3dm' has no attribute {name!r}")
