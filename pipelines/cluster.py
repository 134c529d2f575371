"""What the pods ask of the cluster. Unlike `params.yaml`, none of this changes the model."""

from pathlib import Path
from typing import Annotated, Literal, Self

from kfp import kubernetes
from kfp.dsl import PipelineTask
from pydantic import Field, model_validator

from components import IMAGE
from emb3dm.cluster.steps import NEEDS_GPU, RUN_KEY, VOLUME_PATH
from emb3dm.config.schema import Count, Positive, Section, Whole
from emb3dm.errors import UserError

Quantity = Annotated[str, Field(pattern=r"^\d+[KMGT]i?$")]

SECRET_KEYS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "MLFLOW_TRACKING_USERNAME",
    "MLFLOW_TRACKING_PASSWORD",
    "MLFLOW_TRACKING_TOKEN",
    "GIT_USERNAME",
    "GIT_TOKEN",
    "HF_TOKEN",
)
CONFIG_KEYS = ("MLFLOW_TRACKING_URI", "AWS_ENDPOINT_URL", "AWS_DEFAULT_REGION")


class Toleration(Section):
    key: str
    operator: Literal["Exists", "Equal"] = "Exists"
    value: str | None = None
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = "NoSchedule"

    @model_validator(mode="after")
    def _value_fits(self) -> Self:
        if self.value is not None and self.operator == "Exists":
            raise ValueError("cluster.tolerations: a value needs the operator Equal")
        return self


class Cluster(Section):
    """docs/kubeflow.md explains each setting."""

    image: str = IMAGE
    image_pull_secret: str | None = None
    secret: str = "emb3dm-credentials"
    config_map: str = "emb3dm-config"
    volume: str | None = None
    state: Annotated[str, Field(pattern=r"^(s3:/)?/.")] = "s3://emb3dm/state"
    gpus: Whole = 1
    gpu_resource: str = "nvidia.com/gpu"
    cpu_processes: Count = 1
    node_selector: dict[str, str] = Field({})
    tolerations: list[Toleration] = Field([Toleration(key="nvidia.com/gpu")])
    shards: Count = 1
    cpu: Positive = 4
    memory: Quantity = "32Gi"
    shared_memory: Quantity = "8Gi"
    light_cpu: Positive = 1
    light_memory: Quantity = "4Gi"
    retries: Whole = 3
    timeout_hours: Positive = 6
    training_timeout_hours: Positive = 168

    @property
    def processes(self) -> int:
        return self.gpus or self.cpu_processes

    def check_reach(self, *locations: str) -> None:
        for location in locations:
            if location.startswith("/") and not (self.volume and Path(location).is_relative_to(VOLUME_PATH)):
                raise UserError(f"pods cannot reach {location}: their only folder is cluster.volume, at {VOLUME_PATH}")

    def light(self, task: PipelineTask, hours: float | None = None) -> PipelineTask:
        """What every step has: the image, credentials, retries and a time-out."""
        task.set_container_image(self.image)
        task.set_cpu_request(str(self.light_cpu)).set_memory_request(self.light_memory)
        kubernetes.set_timeout(task, seconds := round(3600 * (hours or self.timeout_hours)))
        # Argo counts this limit from the first attempt's start, and kfp's default for it is one hour.
        all_attempts = f"{(self.retries + 1) * seconds + 3600}s"
        # Kubeflow's own policy retries only pods that leave no exit status.
        task.set_retry(self.retries, "30s", backoff_factor=2, backoff_max_duration=all_attempts, policy="Always")
        kubernetes.use_secret_as_env(task, self.secret, {key: key for key in SECRET_KEYS}, optional=True)
        kubernetes.use_config_map_as_env(task, self.config_map, {key: key for key in CONFIG_KEYS}, optional=True)
        kubernetes.use_field_path_as_env(task, RUN_KEY, "metadata.labels['pipeline/runid']")
        if self.volume:
            kubernetes.mount_pvc(task, self.volume, VOLUME_PATH)
        if self.image_pull_secret:
            kubernetes.set_image_pull_secrets(task, [self.image_pull_secret])
        return task

    def heavy(self, task: PipelineTask, gpus: int = 1, hours: float | None = None) -> PipelineTask:
        """A step that runs a network, on up to `gpus` GPUs."""
        self.light(task, hours).set_cpu_request(str(self.cpu)).set_memory_request(self.memory)
        kubernetes.empty_dir_mount(task, "shared-memory", "/dev/shm", "Memory", self.shared_memory)
        for label, value in self.node_selector.items():
            kubernetes.add_node_selector(task, label, value)
        if self.gpus:
            task.set_accelerator_type(self.gpu_resource).set_accelerator_limit(min(gpus, self.gpus))
            task.set_env_variable(NEEDS_GPU, "1")
            for toleration in self.tolerations:
                kubernetes.add_toleration(task, **toleration.model_dump())
        return task

    def training(self, task: PipelineTask) -> PipelineTask:
        return self.heavy(task, self.gpus, self.training_timeout_hours)


class Settings(Section):
    """Makes `cluster.` the prefix of these settings, in `--set` and in messages."""

    cluster: Cluster
