"""The DAG in the pipeline image, and a model in the serve image. `make image-test` runs this."""

import base64
import json
import os
import shutil
import tempfile
from pathlib import Path

import psutil
import pytest
import requests
from kfp.local import subprocess_task_handler as handler

from emb3dm.cluster.steps import RUN_KEY
from emb3dm.config.params import to_yaml
from emb3dm.processes import free_port
from pipelines.cluster import Cluster
from pipelines.dag import build
from pipelines.local import run_locally
from tests.helpers import shell, tiny, write_pairs
from tests.servers import serving

pytestmark = pytest.mark.skipif("EMB3DM_IMAGE" not in os.environ, reason="needs the image: run `make image-test`")


@pytest.fixture
def inside(request):
    """A function that makes a command run in the image, and a folder that both sides see."""
    container = shell("buildah", "from", "--pull-never", os.environ[request.param]).strip()
    folder, mask = Path(tempfile.mkdtemp()), os.umask(0)
    folder.chmod(0o777)

    def wrap(*command):
        names = [name for name in os.environ if name.startswith(("AWS_", "GLOO_", "MLFLOW_TRACKING", RUN_KEY))]
        variables = [f"--env={name}={os.environ[name]}" for name in names]
        options = ["--isolation=chroot", f"--volume={folder}:{folder}", "--volume=/dev/shm:/dev/shm", *variables]
        return ["buildah", "run", *options, container, "--", *command]

    yield wrap, folder
    os.umask(mask)
    shell("buildah", "rm", container)
    shutil.rmtree(folder)


@pytest.mark.parametrize("inside", ["EMB3DM_IMAGE"], indirect=True)
def test_the_dag_runs_in_the_image_as_its_user(inside, bucket, mlflow_server, monkeypatch):
    wrap, folder = inside
    assert shell(*wrap("id", "-u")).strip() == "1000"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server)
    monkeypatch.setenv(RUN_KEY, "")
    start, ran = handler.run_local_subprocess, []

    def start_inside(full_command, env_vars):
        ran.append(full_command[full_command.index("--function_to_execute") + 1])
        # Kubeflow's launcher makes a step's output folder; here the two sides are different users.
        outputs = json.loads(full_command[full_command.index("--executor_input") + 1])["outputs"]
        Path(outputs["outputFile"]).parent.mkdir(parents=True, exist_ok=True)
        return start(wrap(*full_command), env_vars)

    monkeypatch.setattr(handler, "run_local_subprocess", start_inside)
    monkeypatch.setattr(handler, "replace_python_executable", lambda command, _: command)
    params = tiny("codec.kind=vqgan", "codec.training.steps=20", "codec.training.crop=4", "mlflow.model_name=image")
    cluster = Cluster(gpus=0, cpu_processes=2, retries=0, shards=2, state=f"s3://{bucket}/state")
    data = write_pairs(folder / "photos", range(12))
    run_locally(build(cluster, params.model_dump_json()), {"data": str(data)}, folder / "outputs", cache=False)

    components = {path.stem for path in (Path(__file__).parents[2] / "components").glob("[a-z]*.py")}
    assert set(ran) == components
    [registration] = folder.rglob("registration")
    assert registration.stat().st_uid == 1000 and json.loads(registration.read_text())["version"] == "1"


@pytest.mark.parametrize("inside", ["EMB3DM_SERVE_IMAGE"], indirect=True)
def test_the_serve_image_gives_what_the_command_line_does(inside, trained, mlflow_server, monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server)
    workspace, uri, port = shutil.copytree(trained, tmp_path / "w"), "models:/served@challenger", free_port()
    (workspace / "params.yaml").write_text(to_yaml(tiny("mlflow.model_name=served")))
    shell("emb3dm", "stage", "register", cwd=workspace)
    shell("emb3dm", "dehaze", photo := workspace / "data/hazy/000.png", "--model", uri, "--out", tmp_path / "out")

    image = json.loads(shell("buildah", "inspect", "--type=image", os.environ["EMB3DM_SERVE_IMAGE"]))["OCIv1"]["config"]
    command = inside[0](*image["Entrypoint"], "--host", "127.0.0.1", "--port", port, "--model-uri", uri)
    with serving(command, f"http://127.0.0.1:{port}/ping", tmp_path) as server:
        rows = [{"image": base64.b64encode(photo.read_bytes()).decode()}]
        reply = requests.post(f"http://127.0.0.1:{port}/invocations", json={"dataframe_records": rows})
        for child in psutil.Process(server.pid).children(recursive=True):  # buildah starts another process group
            child.kill()
    assert base64.b64decode(reply.json()["predictions"][0]["image"]) == (tmp_path / "out/000.png").read_bytes()
