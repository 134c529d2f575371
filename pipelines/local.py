"""Running the real DAG on this machine, each step as a subprocess."""

import os
import uuid
import warnings
from pathlib import Path
from typing import Any

from kfp import local

from emb3dm.cluster.steps import RUN_KEY
from emb3dm.errors import UserError


def run_locally(pipeline: Any, arguments: dict[str, Any], root: Path, cache: bool) -> None:
    os.environ[RUN_KEY] = uuid.uuid4().hex
    local.init(local.SubprocessRunner(use_venv=False), pipeline_root=str(root), enable_caching=cache)
    with warnings.catch_warnings():
        # Images, resources and secrets mean nothing to a subprocess, and kfp says so for each step.
        warnings.filterwarnings("ignore", module=r"kfp\.")
        try:
            pipeline(**arguments)
        except RuntimeError as error:
            raise UserError(f"the run failed; the step's log is above. {error}") from error
