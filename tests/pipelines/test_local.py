"""The real DAG under kfp.local, with real S3 and MLflow servers."""

import json
import os
import sys

import pytest
from mlflow import MlflowClient

from tests.helpers import ROOT, contents, shell
from tests.workspaces import initialised


def executed(root):
    """The steps whose outputs the latest run wrote itself, rather than took from the cache."""
    latest = max(root.glob("emb3dm-*"))
    return {output.parent.name for output in latest.rglob("executor_output.json")}


@pytest.fixture(scope="module")
def run(s3, mlflow_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubeflow")
    s3.create_bucket(Bucket="pipeline")
    for name, content in contents(initialised(folder) / "data").items():
        s3.put_object(Bucket="pipeline", Key=f"photos/{name}", Body=content)

    def run(*settings, options=(), status=0):
        settings = ("mlflow.model_name=dag", "cluster.shards=2", "cluster.state=s3://pipeline/state", *settings)
        options = ["--data", "s3://pipeline/photos", "--params", "w/params.yaml", *options]
        options += [word for setting in settings for word in ("--set", setting)]
        variables = {"MLFLOW_TRACKING_URI": mlflow_server, "PYTHONPATH": str(ROOT)}
        return shell(sys.executable, "-m", "pipelines", "local", *options, cwd=folder, status=status, **variables)

    run.folder, run.log, run.client = folder, run(), MlflowClient(mlflow_server)
    run.first = run.client.get_model_version_by_alias("dag", "challenger")
    return run


def test_the_dag_gives_the_same_model_and_metrics_as_dvc(run, original):
    outputs = min((run.folder / "local_outputs").glob("emb3dm-*")) / "evaluate"
    expected = json.loads((original / "reports/metrics.json").read_text())
    assert json.loads((outputs / "metrics").read_text()) == expected
    assert contents(outputs / "model") == contents(original / "artifacts/model")
    assert run.client.get_run(run.first.run_id).data.metrics["test.psnr"] == expected["test"]["psnr"]


def test_mlflow_knows_the_data_and_s3_holds_the_state(run, s3):
    parent = run.client.get_run(run.first.run_id)
    assert parent.info.status == "FINISHED"
    assert parent.data.tags["data_source"] == "s3://pipeline/photos" and len(parent.data.tags["data_version"]) == 64
    keys = {bucket: str(s3.list_objects_v2(Bucket=bucket)["Contents"]) for bucket in ("mlflow", "pipeline")}
    assert "weights.safetensors" in keys["mlflow"]
    assert "state/checkpoints/train_stage2" in keys["pipeline"] and "state/dag/split-history.csv" in keys["pipeline"]
    assert os.environ["AWS_SECRET_ACCESS_KEY"] not in run.log


def test_a_changed_parameter_reruns_only_what_depends_on_it(run):
    run("train_stage2.steps=40", "restore.radius=3")
    assert executed(run.folder / "local_outputs") == {"prepare", "train-stage2", "evaluate", "register", "promote"}
    version = run.client.get_model_version_by_alias("dag", "challenger")
    assert version.version != run.first.version
    assert len(run.client.get_metric_history(version.run_id, "stage2.loss")) == 2
    # The first model became the champion. One test pair is too few to replace it, and the run still succeeded.
    assert run.client.get_model_version_by_alias("dag", "champion").version == run.first.version
    assert version.tags["promotion.decision"] == "refused" and "min_pairs" in version.tags["promotion.reason"]


def test_an_unchanged_run_reuses_every_step_and_the_gate_can_be_off(run):
    run(options=["--no-promote"])
    assert executed(run.folder / "local_outputs") == {"prepare", "register"}
    assert run.client.get_model_version_by_alias("dag", "challenger").version == run.first.version


def test_changed_data_is_fetched_afresh_and_a_failure_fails_the_run(run, s3):
    s3.put_object(Bucket="pipeline", Key="photos/hazy/003.png", Body=b"not an image")
    assert "images that cannot be read" in run(status=1)
    [latest] = run.client.search_runs([run.client.get_run(run.first.run_id).info.experiment_id], max_results=1)
    assert latest.info.status == "FAILED"
