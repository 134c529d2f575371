"""Where MLflow's store is, and where a MODEL argument points."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

from emb3dm.credentials import header_value, refuse_credentials
from emb3dm.errors import UserError, needs_extra
from emb3dm.local_store import DATABASE, follow_move

SQLITE = "sqlite:///"
TOKEN = "MLFLOW_TRACKING_TOKEN"
REGISTER_AGAIN = "In a clone, or for another store, `dvc repro --force --single-item register` registers the model."


def workspace() -> Path:
    """DVC names the real workspace in DVC_ROOT, even when an experiment runs in a copy."""
    return Path(os.environ.get("DVC_ROOT", ".")).resolve()


def is_workspaces(uri: str) -> bool:
    return Path(uri.removeprefix(SQLITE)).resolve() == (workspace() / DATABASE).resolve()


def tracking_uri(must_exist: bool = True) -> str:
    """MLFLOW_TRACKING_URI, or else the workspace's SQLite file."""
    database = workspace() / DATABASE
    if not (uri := os.environ.get("MLFLOW_TRACKING_URI")):
        if must_exist and not database.exists():
            raise UserError(
                f"there is no {database}: run this in a trained workspace, or set MLFLOW_TRACKING_URI. {REGISTER_AGAIN}"
            )
        uri = f"{SQLITE}{database}"
    if uri.startswith("http"):
        refuse_credentials(uri, "MLFLOW_TRACKING_URI", "MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD")
        if TOKEN in os.environ:
            os.environ[TOKEN] = header_value(os.environ[TOKEN], TOKEN)
    if is_workspaces(uri) and ("?" in (path := str(database)) or unquote(path) != path):
        raise UserError(
            f"MLflow would read {path} as a URL, and use another folder: "
            "move the workspace to a path without ? and without codes such as %20"
        )
    if uri.startswith(SQLITE):
        follow_move(Path(uri.removeprefix(SQLITE)))
    return uri


@contextmanager
def model_folder(model: str) -> Iterator[Path]:
    """A local folder with the model's files. MLflow is imported only if `model` is a URI."""
    if not re.match(r"(models|runs):/", model):
        yield Path(model)
        return
    with needs_extra("serve"):
        from mlflow import MlflowException
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
    uri = tracking_uri()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            # The rest is the code for serving: over a hundred files, at a request each.
            folder = get_artifact_repository(model, uri, uri).download_artifacts("artifacts", scratch)
        except MlflowException as error:
            raise UserError(f"cannot load {model}: {error.message}") from error
        yield Path(folder, "model")
