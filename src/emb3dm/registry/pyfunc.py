"""The code that MLflow runs to load a registered model: image files in, image files out."""

import base64
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import mlflow
import pandas as pd

from emb3dm.data.images import EXTENSIONS, checked_suffix, encode_photo, holding
from emb3dm.errors import UserError
from emb3dm.restore.dehazer import Dehazer
from emb3dm.threads import WORKERS


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """However many requests wait, only this many photos are decoded at a time. A fork inherits no threads."""
    return ThreadPoolExecutor(WORKERS)


class DehazingModel(mlflow.pyfunc.PythonModel):  # type: ignore[misc]
    """Takes a binary `image` column, and returns an `image` column of base64 text."""

    def load_context(self, context: Any) -> None:
        self.dehazer = Dehazer.load(context.artifacts["model"])

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        params = params or {}

        def dehaze(number: int, file: bytes | None) -> str:
            try:
                asked = params.get("format") and EXTENSIONS[checked_suffix(params["format"], "format")]
                with holding(bytes(file or b"")) as photo:
                    photo = self.dehazer(photo, params.get("steps") or None)
                    result = encode_photo(photo, asked or photo.format)
                return base64.b64encode(result).decode()
            except UserError as error:
                # MLflow's server answers 400 to this, and hides the message of any other exception.
                raise mlflow.MlflowException.invalid_parameter_value(f"image {number}: {error}") from error

        images = _pool(os.getpid()).map(dehaze, range(len(model_input)), model_input["image"])
        return pd.DataFrame({"image": list(images)}, model_input.index, dtype=object)


mlflow.models.set_model(DehazingModel())
