import shutil
import uuid
from types import SimpleNamespace

import mlflow
import pytest

from emb3dm.registry.tracking import PipelineRun
from emb3dm.registry.versions import Registry
from emb3dm.stages import register
from emb3dm.stages.graph import PATHS, STAGES
from tests.helpers import run_stages, tiny


@pytest.fixture(scope="session")
def logged(trained, mlflow_server, tmp_path_factory):
    """A worse and a better model, as `register` leaves them on a real MLflow server."""
    params = tiny("train_stage1.steps=8", "train_stage2.steps=8", "mlflow.model_name=logged")
    worse = run_stages(shutil.copytree(trained, tmp_path_factory.mktemp("worse") / "w"), params, "train_stage1")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", mlflow_server)
        for folder in (worse, trained):
            run = PipelineRun.open(uuid.uuid4().hex, params, {"git_commit": "c0ffee" * 6, "code_hash": "0"})
            paths = {key: folder / PATHS[key] for key in STAGES["register"].inputs}
            register.run(params.mlflow, **paths, registration=worse / "registration.json", pipeline_run=run)
        versions = Registry("logged").versions()
        mlflow.set_tracking_uri(None)
    return SimpleNamespace(worse=versions["1"], better=versions["2"])


@pytest.fixture
def registry(logged, mlflow_server, monkeypatch):
    """A new registered model: versions 1 and 3 are the worse model, and 2, the challenger, is the better."""
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server)
    registry = Registry(f"model-{uuid.uuid4().hex}")
    registry.client.create_registered_model(registry.name)
    for version in (logged.worse, logged.better, logged.worse):
        model_id = version.source.removeprefix("models:/")
        registry.client.create_model_version(registry.name, version.source, tags=version.tags, model_id=model_id)
    registry.client.set_registered_model_alias(registry.name, "challenger", "2")
    return registry
