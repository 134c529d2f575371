"""MLflow runs: a parent for each pipeline run, and a child for each training as it happens."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mlflow
from mlflow import MlflowClient
from mlflow.entities import Param

from emb3dm.config.schema import Params
from emb3dm.locate import tracking_uri, workspace

RUN_KEY = "emb3dm.run_key"


def connect(must_exist: bool = True) -> MlflowClient:
    uri = tracking_uri(must_exist)
    mlflow.set_tracking_uri(uri)
    return MlflowClient(uri)


def _flatten(values: dict[str, Any], prefix: str = "") -> Iterator[Param]:
    for key, value in values.items():
        yield from _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else [Param(prefix + key, str(value))]


class PipelineRun:
    """The parent run. Stages are separate processes, and find it by their common `key`.

    An unfinished run with that key is continued; otherwise a new one begins.
    """

    def __init__(self, params: Params, key: str, lineage: dict[str, str]) -> None:
        self.client, self.lineage = connect(must_exist=False), lineage
        name = params.mlflow.experiment
        if experiment := self.client.get_experiment_by_name(name):
            self.experiment_id = experiment.experiment_id
        else:
            local = self.client.tracking_uri == f"sqlite:///{workspace() / 'mlflow.db'}"
            self.experiment_id = self.client.create_experiment(name, str(workspace() / "mlruns") if local else None)
        query = f"tags.`{RUN_KEY}` = '{key}' and attributes.status != 'FINISHED'"
        if found := self.client.search_runs([self.experiment_id], query):
            self.id: str = found[0].info.run_id
            self.client.update_run(self.id, "RUNNING")
        else:
            tags = {RUN_KEY: key, "mlflow.source.git.commit": lineage["git_commit"], **lineage}
            self.id = self.client.create_run(self.experiment_id, tags=tags).info.run_id
        self.client.log_batch(self.id, params=list(_flatten(params.model_dump())))

    @contextmanager
    def failing(self, *children: str) -> Iterator[None]:
        """Mark this run, and these children, as failed if the block is."""
        try:
            yield
        except BaseException:
            for run in (self.id, *children):
                self.client.set_terminated(run, "FAILED")
            raise

    @contextmanager
    def child(self, name: str) -> Iterator[Any]:
        """Yield the training loop's `log`."""
        run = self.client.create_run(self.experiment_id, tags={"mlflow.parentRunId": self.id}, run_name=name)

        def log(step: int, loss: float, score: float) -> None:
            self.client.log_metric(run.info.run_id, "loss", loss, step=step)
            self.client.log_metric(run.info.run_id, "validation_db", score, step=step)

        with self.failing(run.info.run_id):
            yield log
        self.client.set_terminated(run.info.run_id)
