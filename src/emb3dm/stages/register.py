"""Complete the pipeline's MLflow run, and register the model as the challenger."""

import time
from pathlib import Path

import mlflow
from mlflow.entities import Metric

from emb3dm.config.schema import MLflow
from emb3dm.evaluation.scores import read_scores
from emb3dm.files import digest, file_digest, tree_digest, write_json
from emb3dm.registry.packaging import log_model, requirements
from emb3dm.registry.tracking import WEIGHTS, PipelineRun
from emb3dm.training.history import read_history

IDENTITY = ("model_hash", "data_hash", "code_hash", "requirements_hash")


def run(
    config: MLflow,
    *,
    catalog: Path,
    training_set: Path,
    codec: Path,
    stage1: Path,
    stage2: Path,
    model: Path,
    metrics: Path,
    details: Path,
    report: Path,
    registration: Path,
    pipeline_run: PipelineRun,
) -> None:
    """Curves come from the stages' outputs, so a run is complete even if they were reused."""
    client, now = pipeline_run.client, int(time.time() * 1000)
    scores = read_scores(metrics)
    client.set_tag(pipeline_run.id, "data_hash", file_digest(catalog))
    curves = [
        Metric(f"{name}.{key}", row[key], now, int(row["step"]))
        for name, folder in (("codec", codec), ("stage1", stage1), ("stage2", stage2))
        for row in read_history(folder)
        for key in ("loss", "validation_db")
    ]
    client.log_batch(pipeline_run.id, [*curves, *(Metric(key, value, now, 0) for key, value in scores.items())])
    client.log_artifacts(pipeline_run.id, str(details), "evaluation")
    client.log_text(pipeline_run.id, report.read_text(encoding="utf-8"), "index.html")

    tags = pipeline_run.lineage() | {key: f"{value:.4f}" for key, value in scores.items() if key.startswith("test.")}
    tags |= {"model_hash": tree_digest(model), "requirements_hash": digest(requirements(model))}
    tags[WEIGHTS] = file_digest(model / "weights.safetensors")
    name = config.model_name
    mlflow.set_tracking_uri(client.tracking_uri)
    with mlflow.start_run(pipeline_run.id):
        # A repeated run, such as a scheduled one that finds no new data, adds no copy of its model.
        same = " and ".join(f"tags.{key} = '{tags[key]}'" for key in IDENTITY)
        earlier = client.search_model_versions(f"name = '{name}' and {same}")
        registered = earlier[0] if earlier else mlflow.register_model(log_model(model, training_set), name, tags=tags)
        version = registered.version
        client.set_registered_model_alias(name, "challenger", version)
        client.set_tag(pipeline_run.id, "model_version", version)
        record = {"name": name, "version": str(version), "model_uri": f"models:/{name}/{version}"}
        write_json(registration, record | {"run_id": pipeline_run.id})
    print(f"version {version} is models:/{name}@challenger")
