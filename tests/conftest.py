import os
import sys
import uuid

import pytest
from filelock import FileLock
from hypothesis import settings

import emb3dm.cli
from emb3dm.processes import free_port
from tests.helpers import ROOT, hazed, run_stages, save, scene, tiny, write_pairs
from tests.servers import program, serving
from tests.workspaces import SECONDS, initialised, reproduce

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# Nothing here may reach a developer's own servers.
for name in [name for name in os.environ if name.startswith(("AWS_", "MLFLOW_TRACKING"))]:
    del os.environ[name]
os.environ.update(AWS_EC2_METADATA_DISABLED="true", MLFLOW_ALLOW_PICKLE_DESERIALIZATION="false")
EMPTY = str(ROOT / "tests/__init__.py")
os.environ.update(AWS_CONFIG_FILE=EMPTY, AWS_SHARED_CREDENTIALS_FILE=EMPTY, GLOO_SOCKET_IFNAME="lo")

SLOW_FOLDERS = ("pipelines", "workspace", "training", "registry")


def pytest_collection_modifyitems(items):
    """Slow files go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: (*SLOW_FOLDERS, item.path.parent.name).index(item.path.parent.name))


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Run `emb3dm` in this process, in a scratch folder; return the exit code or message, and stdout."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["emb3dm", *map(str, words)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            emb3dm.cli.main()
        return stop.value.code, capsys.readouterr().out

    return run


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """A client of a real S3 server, at which this process and its children now point."""
    import boto3

    folder, port = tmp_path_factory.mktemp("s3"), free_port()
    user, password = "test-user", "test-secret-key"
    addresses = ["--address", f"127.0.0.1:{port}", "--console-address", f"127.0.0.1:{free_port()}"]
    settings = {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password, "MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    command = [program("minio"), "server", folder / "data", "--certs-dir", folder / "certs", *addresses]
    with (
        serving(command, f"http://127.0.0.1:{port}/minio/health/cluster", folder, **settings),
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        patch.setenv("AWS_ACCESS_KEY_ID", user)
        patch.setenv("AWS_SECRET_ACCESS_KEY", password)
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        yield boto3.client("s3")


@pytest.fixture
def bucket(s3):
    s3.create_bucket(Bucket=(name := uuid.uuid4().hex))
    return name


@pytest.fixture(scope="session")
def mlflow_server(s3, tmp_path_factory):
    """The URL of a real MLflow server, whose artifacts are in the S3 bucket `mlflow`."""
    folder, port = tmp_path_factory.mktemp("mlflow"), free_port()
    s3.create_bucket(Bucket="mlflow")
    stores = ["--backend-store-uri", f"sqlite:///{folder}/mlflow.db", "--artifacts-destination", "s3://mlflow"]
    command = [sys.executable, "-m", "mlflow", "server", *stores, "--host", "127.0.0.1", "--port", port, "--workers", 1]
    with serving(command, f"http://127.0.0.1:{port}/health", folder, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A workspace's files after `evaluate`. Tests must not change them."""
    folder = tmp_path_factory.mktemp("trained")
    write_pairs(folder / "data", range(14))
    for seed in range(3):
        save(folder / "data/unpaired/clear" / f"{seed}.png", scene(100 + seed))
        save(folder / "data/unpaired/hazy" / f"{seed}.png", hazed(scene(200 + seed, 40, 70)))
    return run_stages(folder, tiny())


@pytest.fixture(scope="session")
def original(tmp_path_factory, worker_id):
    """A workspace after `dvc repro`, made once for all workers. Tests must not change its results."""
    base = tmp_path_factory.getbasetemp()
    root = (base if worker_id == "master" else base.parent) / "original"
    with FileLock(root.with_suffix(".lock")):
        if not (root / SECONDS).exists():
            reproduce(initialised(root))
    return root / "w"


@pytest.fixture(scope="session")
def model(trained):
    return trained / "artifacts/model"


@pytest.fixture(scope="session")
def cache(trained):
    from emb3dm.data.cache import LatentCache

    return LatentCache(trained / "artifacts/latents")


@pytest.fixture(scope="session")
def metric_weights(tmp_path_factory):
    """Files in the formats of NIQE's and MUSIQ's weights, with arbitrary values."""
    import numpy as np
    import pyiqa
    import scipy.io
    import torch
    from safetensors.torch import save_file

    folder = tmp_path_factory.mktemp("weights")
    scipy.io.savemat(folder / "niqe.mat", {"mu_prisparam": np.ones((1, 36)), "cov_prisparam": np.eye(36)})
    torch.manual_seed(0)
    state = pyiqa.create_metric("musiq", pretrained=False, device="cpu").net.state_dict()
    torch.save(state, folder / "musiq.pth")
    save_file(state, folder / "musiq.safetensors")
    return {"niqe_weights": str(folder / "niqe.mat"), "musiq_weights": str(folder / "musiq.safetensors")}
