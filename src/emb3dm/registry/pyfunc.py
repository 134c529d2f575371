"""The code that MLflow runs to load a registered model: image files in, PNG files out."""

import base64
from dataclasses import replace
from typing import Any

import mlflow
import pandas as pd

from emb3dm.data.images import encode_photo, read_photo
from emb3dm.restore.dehazer import Dehazer


class DehazingModel(mlflow.pyfunc.PythonModel):  # type: ignore[misc]
    """Takes a binary `image` column, and returns an `image` column of base64 text."""

    def load_context(self, context: Any) -> None:
        self.dehazer = Dehazer.load(context.artifacts["model"])

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        results = []
        for file in model_input["image"]:
            photo = read_photo(bytes(file))
            clear = replace(photo, pixels=self.dehazer.translate(photo.pixels, "dehaze"))
            results.append(base64.b64encode(encode_photo(clear, "PNG")).decode())
        return pd.DataFrame({"image": results})


mlflow.models.set_model(DehazingModel())
