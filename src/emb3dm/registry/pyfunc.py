"""The code that MLflow runs to load a registered model: image files in, image files out."""

import base64
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import mlflow
import pandas as pd

from emb3dm.data.images import EXTENSIONS, checked_suffix, encode_photo, read_photo
from emb3dm.errors import UserError
from emb3dm.restore.dehazer import WORKERS, Dehazer


class DehazingModel(mlflow.pyfunc.PythonModel):  # type: ignore[misc]
    """Takes a binary `image` column, and returns an `image` column of base64 text."""

    def load_context(self, context: Any) -> None:
        self.dehazer = Dehazer.load(context.artifacts["model"])
        # However many requests wait, only this many photos are decoded at a time.
        self.pool = ThreadPoolExecutor(WORKERS)

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        params = params or {}

        def dehaze(number: int, file: bytes | None) -> str:
            try:
                photo = read_photo(bytes(file or b""))
                pixels = self.dehazer.translate(photo.pixels, "dehaze", params.get("steps") or None)
                written = (
                    EXTENSIONS[checked_suffix(asked, "format")] if (asked := params.get("format")) else photo.format
                )
                return base64.b64encode(encode_photo(replace(photo, pixels=pixels), written)).decode()
            except UserError as error:
                # MLflow's server answers 400 to this, and hides the message of any other exception.
                raise mlflow.MlflowException.invalid_parameter_value(f"image {number}: {error}") from error

        files = list(model_input["image"])
        return pd.DataFrame({"image": list(self.pool.map(dehaze, range(len(files)), files))}, dtype=object)


mlflow.models.set_model(DehazingModel())
