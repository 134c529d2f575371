"""MLflow runs: a parent for each pipeline run, and a child for each training as it happens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

from mlflow import MlflowClient, MlflowException
from mlflow.entities import Param

from emb3dm.config.schema import Params
from emb3dm.errors import UserError
from emb3dm.local_store import DATABASE, IN_WORKSPACE, files_beside, make_whole
from emb3dm.locate import SQLITE, is_workspaces, tracking_uri, workspace

RUN_KEY = "emb3dm.run_key"
WEIGHTS = "weights_hash"
LINEAGE = ("git_commit", "code_hash", "data_hash", "data_source", "data_version")


def connect(must_exist: bool = True) -> MlflowClient:
    if is_workspaces(uri := tracking_uri(must_exist)):
        make_whole(workspace() / DATABASE, lambda path: MlflowClient(f"{SQLITE}{path}").search_experiments())
    return MlflowClient(uri, uri)


def _flatten(values: dict[str, Any], prefix: str = "") -> Iterator[Param]:
    for key, value in values.items():
        yield from _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else [Param(prefix + key, str(value))]


def _latest(client: MlflowClient, key: str) -> Any:
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    found = client.search_runs(experiments, f"tags.`{RUN_KEY}` = '{key}'", max_results=1)
    return found[0] if found else None


@dataclass(frozen=True)
class PipelineRun:
    """The parent run. Stages are separate processes, and find it by their common key."""

    client: MlflowClient
    id: str

    @classmethod
    def open(cls, key: str, params: Params, lineage: dict[str, str]) -> Self:
        """Continue the unfinished run with this key, or begin one."""
        client, name, database = connect(must_exist=False), params.mlflow.experiment, workspace() / DATABASE
        if experiment := client.get_experiment_by_name(name):
            if experiment.lifecycle_stage != "active":
                raise UserError(f"MLflow's experiment {name} is deleted: restore it, or change mlflow.experiment")
            experiment_id = experiment.experiment_id
        elif is_workspaces(client.tracking_uri):
            experiment_id = client.create_experiment(name, str(files_beside(database)), {IN_WORKSPACE: "true"})
        else:
            experiment_id = client.create_experiment(name)
        tags = {RUN_KEY: key, "mlflow.source.git.commit": lineage["git_commit"], **lineage}
        if (run := _latest(client, key)) is None or run.info.status == "FINISHED":
            run = client.create_run(experiment_id, tags=tags)
        run_id = run.info.run_id
        client.update_run(run_id, "RUNNING")
        client.log_batch(run_id, params=list(_flatten(params.model_dump())))
        return cls(client, run_id)

    @classmethod
    def find(cls, key: str) -> Self:
        """The run with this key. It may have finished, if the step that finished it is retried."""
        client = connect()
        if (run := _latest(client, key)) is None:
            raise UserError(f"MLflow has no run with the tag {RUN_KEY} = {key}")
        if run.info.status == "FAILED":
            client.update_run(run.info.run_id, "RUNNING")
        return cls(client, run.info.run_id)

    def lineage(self) -> dict[str, str]:
        tags = self.client.get_run(self.id).data.tags
        return {name: tags[name] for name in LINEAGE if name in tags}

    def fail(self) -> None:
        if self.client.get_run(self.id).info.status != "FINISHED":
            self.client.set_terminated(self.id, "FAILED")

    @contextmanager
    def child(self, name: str) -> Iterator[Callable[[int, float, float], None]]:
        """Yield the training loop's `log`. Training outlives the server: `register` logs the whole curves again."""
        experiment_id = self.client.get_run(self.id).info.experiment_id
        child = self.client.create_run(experiment_id, tags={"mlflow.parentRunId": self.id}, run_name=name).info.run_id
        reachable = True

        def attempt(call: Callable[..., object], *arguments: object, **options: object) -> None:
            nonlocal reachable
            try:
                if reachable:
                    call(child, *arguments, **options)
            except MlflowException as error:
                reachable = False
                print(f"warning: {name} goes on without logging to MLflow: {error.message}", flush=True)

        def log(step: int, loss: float, score: float) -> None:
            attempt(self.client.log_metric, "loss", loss, step=step)
            attempt(self.client.log_metric, "validation_db", score, step=step)

        status = "KILLED"
        try:
            yield log
            status = "FINISHED"
        except Exception:
            status = "FAILED"
            raise
        finally:
            attempt(self.client.set_terminated, status)
