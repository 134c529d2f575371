"""Real DeepSpeed, in two processes on the CPU."""

import shutil
import signal
import sys
from contextlib import ExitStack, chdir

import psutil
import pytest
import torch
from filelock import FileLock
from mlflow import MlflowClient
from ruamel.yaml import YAML
from safetensors.torch import load_file

from emb3dm.config.params import to_yaml
from emb3dm.processes import PREEMPTED, free_port
from emb3dm.training.history import read_history
from emb3dm.workspace.guards import LOCK
from emb3dm.workspace.stage import run_stage
from tests.helpers import ROOT, run_stages, shell, tiny
from tests.servers import running, wait_until

CPU = {"DS_ACCELERATOR": "cpu", "CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
TWO = ("emb3dm", "stage", "--processes", "2")


def workspace(trained, folder, params):
    shutil.copytree(trained, folder)
    (folder / "params.yaml").write_text(to_yaml(params))
    return folder


def weights(folder, stage):
    return load_file(folder / "artifacts" / stage / "weights.safetensors")


def assert_matches_one_process(trained, folder, params, stage, tolerance):
    alone = run_stages(workspace(trained, folder.with_name("alone"), params), params, *[f"train_{stage}"] * 2)
    torch.testing.assert_close(weights(folder, stage), weights(alone, stage), rtol=0, atol=tolerance)
    rows = [read_history(each / "artifacts" / stage) for each in (folder, alone)]
    assert rows[0] == [pytest.approx(row, rel=tolerance) for row in rows[1]]


def test_two_nodes_of_the_train_job_match_one_process_and_only_the_leader_logs(trained, tmp_path):
    """ZeRO 2 with accumulation, started as Kubeflow Trainer does it: one command, and PET_ variables."""
    params = tiny("train_stage1.accumulate=2", "train_stage1.em_rounds=1")
    folder = workspace(trained, tmp_path / "w", params)
    shutil.rmtree(folder / "artifacts/stage1")
    _, job = YAML(typ="safe").load_all(ROOT / "deploy/trainjob.yaml")
    command = job["spec"]["trainer"]["command"] + job["spec"]["trainer"]["args"]
    group = {"PET_NNODES": "2", "PET_MASTER_ADDR": "127.0.0.1", "PET_MASTER_PORT": str(free_port()), **CPU}
    with ExitStack() as stack:
        nodes = [stack.enter_context(running(command, folder, PET_NODE_RANK=rank, **group)) for rank in "01"]
        assert [node.wait(300) for node in nodes] == [0, 0], [node.log.read_text() for node in nodes]
    assert ["train_stage1:" in node.log.read_text() for node in nodes] == [True, False]
    assert len(MlflowClient(f"sqlite:///{folder}/mlflow.db").search_runs(["1"], "run_name = 'train_stage1'")) == 1
    assert_matches_one_process(trained, folder, params, "stage1", 1e-3)


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-3), ("bf16", 5e-2)])
def test_zero_1_under_the_deepspeed_launcher_matches_one_process(trained, tmp_path, precision, tolerance):
    settings = ["zero_stage=1", f"precision={precision}", "steps=20", "optimizer=adamw", "learning_rate=2e-3"]
    params = tiny(*(f"train_stage2.{setting}" for setting in settings))
    folder = workspace(trained, tmp_path / "w", params)
    shutil.rmtree(folder / "artifacts/stage2")
    launcher = ["deepspeed", "--num_accelerators", "2", "--master_port", free_port(), "--module"]
    shell(*launcher, "emb3dm", "stage", "train_stage2", cwd=folder, DS_ACCELERATOR="cpu")
    assert_matches_one_process(trained, folder, params, "stage2", tolerance)


def test_two_compiled_processes_match_one_that_is_not(trained, tmp_path):
    settings = "network.multipliers=[1]", "train_stage2.steps=10"
    folder = workspace(trained, tmp_path / "w", tiny(*settings, "train_stage2.compile_from=1"))
    shell(*TWO, "train_stage2", cwd=folder, **CPU)
    assert_matches_one_process(trained, folder, tiny(*settings), "stage2", 1e-3)


def test_killed_then_preempted_a_run_ends_as_one_left_alone(trained, s3, bucket, tmp_path):
    params = tiny("train_stage1.steps=200", "train_stage1.max_epochs=null")
    alone, folder = (workspace(trained, tmp_path / name, params) for name in ("alone", "w"))
    shell(*TWO, "train_stage1", cwd=alone, **CPU)
    command = [*TWO, "train_stage1", "--checkpoints", f"s3://{bucket}/checkpoints"]

    def checkpoint():
        return [item["ETag"] for item in s3.list_objects_v2(Bucket=bucket).get("Contents", [])]

    with running(command, folder, **CPU) as killed:
        wait_until(checkpoint, killed)
        for process in psutil.Process(killed.pid).children(recursive=True):
            process.kill()
        killed.kill()
    left = checkpoint()
    with running(command, folder, **CPU) as preempted:
        wait_until(lambda: checkpoint() != left, preempted)
        preempted.send_signal(signal.SIGTERM)
        assert preempted.wait(120) == PREEMPTED and "Traceback" not in preempted.log.read_text()
    assert "resuming at step" in preempted.log.read_text()
    assert "resuming at step" in shell(*command, cwd=folder, **CPU)
    torch.testing.assert_close(weights(folder, "stage1"), weights(alone, "stage1"), rtol=0, atol=0)
    shell("emb3dm", "stage", "pseudo_label", *command[-2:], cwd=folder, **CPU)
    assert not checkpoint()


def test_with_two_processes_an_error_is_the_last_thing_shown_and_fails_the_run(trained, tmp_path):
    folder = workspace(trained, tmp_path / "w", tiny())
    shutil.rmtree(folder / "artifacts/pseudo")
    printed = shell(*TWO, "train_stage2", cwd=folder, status=1, **CPU)
    assert printed.splitlines()[-1].startswith("error: train_stage2 needs") and "Traceback" not in printed
    assert [run.info.status for run in MlflowClient(f"sqlite:///{folder}/mlflow.db").search_runs(["1"])] == ["FAILED"]


def test_processes_that_find_different_checkpoints_stop(trained, tmp_path):
    folder = workspace(trained, tmp_path / "w", tiny())
    with chdir(folder):
        run_stage("train_stage2", 1, "only-0")
    command = [sys.executable, "-m", "emb3dm", "stage", "train_stage2", "--checkpoints"]
    group = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "LOCAL_RANK": "0", **CPU}
    with ExitStack() as stack:
        both = [stack.enter_context(running([*command, f"only-{rank}"], folder, RANK=rank, **group)) for rank in "01"]
        for process in both:
            assert process.wait(120) and "found different checkpoints" in process.log.read_text()


def test_sigterm_saves_between_validations_and_two_processes_go_on_when_it_has_ended(trained, tmp_path):
    params = tiny("train_stage2.steps=300", "train_stage2.max_epochs=null", "train_stage2.validate_every=1000")
    folder = workspace(trained, tmp_path / "w", params)
    script = """
import signal
from emb3dm.training.stage2 import Stage2Objective
from emb3dm.workspace.stage import run_stage
Stage2Objective.begin = lambda self, step, *_: step == 289 and signal.raise_signal(signal.SIGTERM)
run_stage("train_stage2", 1, "checkpoints")
"""
    shell(sys.executable, "-c", script, cwd=folder, status=PREEMPTED, **CPU)
    (folder / "checkpoints").rename(folder / "later")
    with FileLock(folder / LOCK) as earlier_stage, running([*TWO, "train_stage2"], folder, **CPU) as launcher:
        wait_until(lambda: "still runs" in launcher.log.read_text(), launcher)
        assert not psutil.Process(launcher.pid).children()
        (folder / "later").rename(folder / "checkpoints")
        earlier_stage.release()
        assert launcher.wait(120) == 0 and "resuming at step 290 of 300" in launcher.log.read_text()
    assert_matches_one_process(trained, folder, params, "stage2", 1e-3)
