"""Complete the pipeline's MLflow run, and register the model as the challenger."""

import json
import time
from pathlib import Path

import mlflow
from mlflow.entities import Metric

from emb3dm.config.schema import MLflow
from emb3dm.files import write_json
from emb3dm.registry.packaging import log_model
from emb3dm.registry.tracking import PipelineRun
from emb3dm.training.history import read_history


def run(
    config: MLflow,
    *,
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
    scores = {
        f"{name}.{metric}": value
        for name, values in json.loads(metrics.read_bytes()).items()
        for metric, value in values.items()
        if value is not None
    }
    curves = [
        Metric(f"{name}.{key}", row[key], now, int(row["step"]))
        for name, folder in (("codec", codec), ("stage1", stage1), ("stage2", stage2))
        for row in read_history(folder)
        for key in ("loss", "validation_db")
    ]
    client.log_batch(pipeline_run.id, [*curves, *(Metric(key, value, now, 0) for key, value in scores.items())])
    client.log_artifacts(pipeline_run.id, str(details), "evaluation")
    client.log_text(pipeline_run.id, report.read_text(encoding="utf-8"), "index.html")

    with mlflow.start_run(pipeline_run.id):
        shown = {key: f"{value:.4f}" for key, value in scores.items() if key.startswith("test.")}
        version = mlflow.register_model(log_model(model), config.model_name, tags=pipeline_run.lineage | shown).version
        client.set_registered_model_alias(config.model_name, "challenger", version)
        write_json(registration, {"name": config.model_name, "version": str(version), "run_id": pipeline_run.id})
    print(f"registered version {version} as models:/{config.model_name}@challenger")
