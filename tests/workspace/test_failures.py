"""Stages that are killed, or whose disk or servers fail, under real DVC, MLflow and S3."""

import json
import random
import shutil
import signal
import socket
import socketserver
import sys
import threading
import time
from contextlib import contextmanager, nullcontext, suppress
from urllib.parse import urlsplit

import pytest
from mlflow import MlflowClient

from emb3dm.config.params import to_yaml
from emb3dm.errors import UserError
from emb3dm.stages.graph import STAGES
from emb3dm.training.history import read_history
from emb3dm.workspace.stage import run_stage
from tests.helpers import contents, shell, tiny, write_pairs
from tests.servers import running, wait_until
from tests.workspaces import SECONDS, initialised, wait_for_stage

LONGER = ["train_stage1.steps=300", "train_stage1.max_epochs=null"]
DVC_LOCKS = {".dvc/tmp/rwlock": "Unable to read RWLock-file", "dvc.lock": "dvc.lock' validation failed"}
"""DVC empties these to rewrite them, so a kill can leave them so. The manual gives its message, and the cure."""


def results(workspace):
    return contents(workspace / "artifacts"), (workspace / "reports/metrics.json").read_bytes()


@pytest.fixture
def workspace(trained, tmp_path, monkeypatch):
    folder = shutil.copytree(trained, tmp_path / "w")
    (folder / "params.yaml").write_text(to_yaml(tiny(*LONGER)))
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(scope="module")
def undisturbed(trained, tmp_path_factory):
    folder = shutil.copytree(trained, tmp_path_factory.mktemp("undisturbed") / "w")
    (folder / "params.yaml").write_text(to_yaml(tiny(*LONGER)))
    shell("emb3dm", "stage", "train_stage1", cwd=folder)
    return contents(folder / "artifacts/stage1")


@contextmanager
def relayed(url):
    """Another address for a test's server, and a function that cuts it off as if it had stopped."""
    connections = []

    def pump(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as server:
                connections.extend([self.request, server])
                threading.Thread(target=pump, args=(server, self.request), daemon=True).start()
                pump(self.request, server)

    def cut():
        relay.shutdown()
        relay.socket.close()
        for connection in connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    relay = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay)
    relay.daemon_threads = True
    threading.Thread(target=relay.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{relay.server_address[1]}", cut
    finally:
        cut()


def test_dvc_repro_killed_in_every_stage_ends_as_one_left_alone(original, tmp_path):
    killed, rng = initialised(tmp_path), random.Random(0)
    for name, seconds in json.loads(original.with_name(SECONDS).read_text()).items():
        with running(["dvc", "repro", name], killed) as process, suppress(AssertionError):
            wait_for_stage(name, process)
            time.sleep(rng.uniform(0.5, 1) * seconds)  # the first half is spent on imports
        assert process.returncode in (0, -9), process.log.read_text()
        for lock in map(killed.joinpath, DVC_LOCKS):
            if lock.exists() and not lock.stat().st_size:
                lock.unlink()
    shell("dvc", "repro", cwd=killed)
    assert results(killed) == results(original)
    client = MlflowClient(f"sqlite:///{killed}/mlflow.db")
    assert client.get_model_version_by_alias("emb3dm", "challenger").status == "READY"

    for name, message in DVC_LOCKS.items():
        (killed / name).write_text("")
        assert message in shell("dvc", "repro", cwd=killed, status=255)
        (killed / name).unlink()
    shell("dvc", "repro", cwd=killed)
    assert results(killed) == results(original)


def test_a_stage_killed_before_dvc_records_it_does_not_train_again(workspace, undisturbed, capsys):
    run_stage("train_stage1", 1, "checkpoints")
    shutil.rmtree("artifacts/stage1")
    run_stage("train_stage1", 1, "checkpoints")
    assert "resuming at step 300 of 300" in capsys.readouterr().out
    assert contents(workspace / "artifacts/stage1") == undisturbed


def test_a_stage_waits_for_one_that_outlived_dvc(workspace, capsys):
    with running(["emb3dm", "stage", "train_stage1"], workspace) as orphan:
        wait_until(lambda: list(workspace.glob("checkpoints/*.safetensors")), orphan)
        (workspace / "params.yaml").write_text(to_yaml(tiny("train_stage1.steps=4")))
        orphan.send_signal(signal.SIGSTOP)
        printed = []

        def release():
            wait_until(lambda: printed.append(capsys.readouterr().out) or "waiting" in "".join(printed), orphan)
            orphan.send_signal(signal.SIGCONT)

        threading.Thread(target=release, daemon=True).start()
        run_stage("train_stage1", 1, "checkpoints")
        assert "waiting" in "".join(printed) and orphan.wait(300) == 1
    assert [row["step"] for row in read_history(workspace / "artifacts/stage1")] == [4]


@pytest.mark.parametrize(
    ("setting", "refused"), [("cache_latents.seed=1", True), ("split.seed=1", True), ("restore.radius=5", False)]
)
def test_an_edit_during_a_stage_fails_it_unless_it_is_for_a_later_one(workspace, monkeypatch, setting, refused):
    def edit(*_, **__):
        (workspace / "params.yaml").write_text(to_yaml(tiny(*LONGER, setting)))

    monkeypatch.setattr("emb3dm.stages.cache_latents.run", edit)
    with pytest.raises(UserError, match=r"cache_latents ran:\s+params.yaml") if refused else nullcontext():
        run_stage("cache_latents", 1, "checkpoints")
    assert (workspace / "artifacts/latents").exists() != refused


def test_a_photo_that_changed_since_ingest_is_not_encoded(workspace):
    for photo in workspace.glob("data/unpaired/hazy/*"):
        shutil.copyfile("data/hazy/000.png", photo)
    with pytest.raises(UserError, match=r"unpaired/hazy/\d\.png has changed"):
        run_stage("cache_latents", 1, "checkpoints")


def test_an_experiment_in_a_copy_keeps_its_checkpoint_in_the_real_workspace(workspace, command, monkeypatch, tmp_path):
    monkeypatch.chdir(workspace)
    monkeypatch.setenv("DVC_ROOT", str(tmp_path))
    assert command("stage", "train_stage2")[0] == 0
    assert [path.parent.parent for path in tmp_path.rglob("train_stage2-*")] == [tmp_path]


def test_photos_that_arrive_during_ingest_fail_it(workspace, monkeypatch):
    monkeypatch.setattr("emb3dm.stages.ingest.run", lambda *_, data, **__: write_pairs(data, [77]))
    with pytest.raises(UserError, match=r"data/hazy/077\.png"):
        run_stage("ingest", 1, "checkpoints")


@pytest.mark.parametrize("change", ["parameters", "data"])
def test_another_runs_checkpoint_is_not_resumed(workspace, capsys, change):
    (workspace / "params.yaml").write_text(to_yaml(tiny("train_stage1.steps=4")))
    run_stage("train_stage1", 1, "checkpoints")
    setting = "train_stage1.density_jitter=0.01" if change == "parameters" else "cache_latents.seed=1"
    (workspace / "params.yaml").write_text(to_yaml(tiny("train_stage1.steps=4", setting)))
    run_stage("cache_latents", 1, "checkpoints")
    run_stage("train_stage1", 1, "checkpoints")
    assert "resuming" not in capsys.readouterr().out and len(list((workspace / "checkpoints").iterdir())) == 2


@pytest.mark.parametrize("name", [name for name in STAGES if name != "register"])
def test_a_write_that_finds_no_room_is_a_plain_error_and_the_rerun_is_whole(trained, workspace, name):
    """The kernel refuses to let a file grow, as it does on a full disk. MLflow's own file is spared."""
    (workspace / "params.yaml").write_text(to_yaml(tiny()))
    script = f"""
import resource, emb3dm.stages.{name} as stage
run = stage.run
def limited(*sections, **paths):
    paths.pop("log", None)
    resource.setrlimit(resource.RLIMIT_FSIZE, ({50 if name == "codec" else 2000}, -1))
    try:
        run(*sections, **paths)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
stage.run = limited
import emb3dm.__main__
"""
    printed = shell(sys.executable, "-c", script, "stage", name, status=1)
    assert "File too large" in printed and "Traceback" not in printed
    assert not list(workspace.rglob("*.partial")) and not list(workspace.glob("checkpoints/*"))
    run_stage(name, 1, "checkpoints")
    assert results(workspace) == results(trained)


def test_when_s3_stops_the_run_fails_and_later_resumes(workspace, undisturbed, s3, bucket):
    command = ["emb3dm", "stage", "train_stage1", "--checkpoints", f"s3://{bucket}/checkpoints"]
    with (
        relayed(s3.meta.endpoint_url) as (url, cut),
        running(command, workspace, AWS_ENDPOINT_URL=url, AWS_MAX_ATTEMPTS="2") as process,
    ):
        wait_until(lambda: s3.list_objects_v2(Bucket=bucket)["KeyCount"], process)
        cut()
        assert process.wait(300) == 1
    assert f"error: s3://{bucket}/checkpoints" in process.log.read_text()
    assert "resuming at step" in shell(*command)
    assert contents(workspace / "artifacts/stage1") == undisturbed


def test_when_mlflow_stops_training_goes_on_and_registering_waits(workspace, undisturbed, mlflow_server):
    command = ["emb3dm", "stage", "train_stage1"]
    with relayed(mlflow_server) as (url, cut):
        variables = {"MLFLOW_TRACKING_URI": url, "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1"}
        with running(command, workspace, **variables) as process:
            wait_until(lambda: list(workspace.glob("checkpoints/*.safetensors")), process)
            cut()
            assert process.wait(300) == 0 and "goes on without logging" in process.log.read_text()
        printed = shell("emb3dm", "stage", "register", status=1, **variables)
    assert "MLflow failed" in printed and "Traceback" not in printed
    assert contents(workspace / "artifacts/stage1") == undisturbed
    shell("emb3dm", "stage", "register", MLFLOW_TRACKING_URI=mlflow_server)
    run_id = json.loads((workspace / "reports/registration.json").read_text())["run_id"]
    assert len(MlflowClient(mlflow_server).get_metric_history(run_id, "stage1.loss")) == 15


def test_running_out_of_memory_names_the_setting(workspace):
    (workspace / "params.yaml").write_text(to_yaml(tiny(f"train_stage2.crop={10**15}")))
    with pytest.raises(UserError, match=r"out of memory: lower train_stage2\.batch_size or train_stage2\.crop"):
        run_stage("train_stage2", 1, "checkpoints")
