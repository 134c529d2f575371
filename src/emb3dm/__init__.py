"""Semi-supervised image dehazing with a bidirectional Brownian bridge (EM-B³DM)."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from emb3dm.restore.dehazer import Dehazer

__all__ = ["Dehazer"]

# Dependencies read these when they are imported, so they are set before any of them is.
for _name, _value in {
    "DVC_NO_ANALYTICS": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_MODEL_CATALOG_URI": "",
}.items():
    os.environ.setdefault(_name, _value)


def __getattr__(name: str) -> object:
    """Import PyTorch only for those who ask for `Dehazer`."""
    if name == "Dehazer":
        from emb3dm.restore.dehazer import Dehazer

        return Dehazer
    raise AttributeError(f"module 'emb3dm' has no attribute {name!r}")
