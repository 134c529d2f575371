"""A workspace under real DVC, Git and MLflow."""

import base64
import io
import json
import os
import re
import shutil
import sqlite3
import sys
from pathlib import Path

import numpy as np
import pytest
from mlflow import MlflowClient
from PIL import Image

from emb3dm import Dehazer
from emb3dm.data.tables import read_table
from emb3dm.errors import UserError
from emb3dm.files import PACKAGE
from emb3dm.locate import model_folder
from emb3dm.workspace.dvcfile import dvc_yaml
from tests.helpers import commit, contents, hazed, save, shell, write_pairs
from tests.workspaces import PHOTOS


def repro(workspace, *command, **variables):
    return re.findall(r"Running stage '(\w+)'", shell("dvc", *(command or ["repro"]), cwd=workspace, **variables))


def stale(workspace):
    return set(json.loads(shell("dvc", "status", "--json", cwd=workspace)))


def registry(workspace):
    return MlflowClient(f"sqlite:///{workspace / 'mlflow.db'}")


@pytest.fixture
def workspace(original, tmp_path):
    return shutil.copytree(original, tmp_path / "w")


def test_the_repositorys_dvc_yaml_is_current():
    assert (Path(__file__).parents[2] / "dvc.yaml").read_text() == dvc_yaml("src/emb3dm"), "run `emb3dm sync`"


def test_the_users_photos_are_neither_changed_nor_linked(original, tmp_path):
    photos = original.with_name(PHOTOS)
    assert contents(photos) == contents(write_pairs(tmp_path, range(12)))
    assert all(path.stat().st_nlink == 1 for path in photos.rglob("*.png"))


def test_a_second_run_does_nothing_and_results_can_be_shown(original):
    assert repro(original) == []
    assert "test.psnr" in shell("dvc", "metrics", "show", cwd=original)
    plots = json.loads(shell("dvc", "plots", "show", "--json", cwd=original))
    assert set(plots["data"]) == {"loss", "validation_db"} and not plots.get("errors")
    assert "data/unpaired/hazy/set-1/a.png" in (original / "artifacts/split/manifest.csv").read_text()
    assert str(PACKAGE) not in (original / "dvc.lock").read_text()


def test_mlflow_has_one_complete_parent_run(original):
    client = registry(original)
    version = client.get_model_version_by_alias("emb3dm", "challenger")
    runs = client.search_runs([client.get_experiment_by_name("emb3dm").experiment_id])
    [parent] = [run for run in runs if "mlflow.parentRunId" not in run.data.tags]
    assert parent.info.run_id == version.run_id and {run.info.status for run in runs} == {"FINISHED"}
    assert {run.info.run_name for run in runs if run is not parent} == {"train_stage1", "train_stage2"}
    assert parent.data.params["train_stage1.steps"] == "60" and len(parent.data.tags["data_hash"]) == 64
    assert parent.data.tags["git_commit"] == shell("git", "rev-parse", "HEAD~", cwd=original).strip()
    assert (
        parent.data.metrics["test.psnr"] == json.loads((original / "reports/metrics.json").read_text())["test"]["psnr"]
    )
    assert [point.step for point in client.get_metric_history(version.run_id, "stage2.loss")] == [20, 40, 60]
    assert "evaluation/worst.jpg" in [file.path for file in client.list_artifacts(version.run_id, "evaluation")]
    assert not list((original / "mlruns").rglob("*.pkl")) and not list((original / "checkpoints").iterdir())


def test_the_registered_model_is_the_shipped_one(original, tmp_path):
    hazy = original / "data/hazy/003.png"
    expected = Dehazer.load(original / "artifacts/model")(np.array(Image.open(hazy)))
    shell("emb3dm", "dehaze", hazy, "--model", "models:/emb3dm@challenger", "--out", tmp_path, cwd=original)
    assert np.array_equal(Image.open(tmp_path / "003.png"), expected)
    script = f"""
import mlflow, pandas
frame = pandas.DataFrame({{"image": [open({str(hazy)!r}, "rb").read()]}})
print("\\n" + mlflow.pyfunc.load_model("models:/emb3dm@challenger").predict(frame)["image"][0])
"""
    encoded = shell(sys.executable, "-c", script, cwd=original, MLFLOW_TRACKING_URI=registry(original).tracking_uri)
    assert np.array_equal(Image.open(io.BytesIO(base64.b64decode(encoded.split()[-1]))), expected)


def test_each_kind_of_uri_gives_the_model_without_its_code(original, monkeypatch):
    version = registry(original).get_model_version("emb3dm", "1")
    monkeypatch.chdir(original)
    assert json.loads((original / "reports/registration.json").read_bytes())["model_uri"] == "models:/emb3dm/1"
    for uri in ("models:/emb3dm/1", "models:/emb3dm@challenger", version.source, f"runs:/{version.run_id}/model"):
        with model_folder(uri) as folder:
            assert contents(folder) == contents(original / "artifacts/model")
            assert not list(folder.parents[1].rglob("*.py"))
    for uri in ("models:/emb3dm/2", "models:/emb3dm@champion", f"runs:/{version.run_id}/nothing", "models:/"):
        with pytest.raises(UserError, match=f"cannot load {uri}"), model_folder(uri):
            pass


def test_a_moved_workspace_keeps_its_registered_models_and_its_own_files(original, workspace, tmp_path):
    shell("emb3dm", "sync", cwd=workspace)
    assert not [row for row in sqlite3.connect(workspace / "mlflow.db").iterdump() if str(original) in row]

    moved = workspace.rename(tmp_path / "Zoë's 100% haze")
    dehaze = ["emb3dm", "dehaze", "data/hazy/003.png", "--model"]
    shell(*dehaze, "artifacts/model", "--out", tmp_path / "shipped", cwd=moved)
    shell(*dehaze, "models:/emb3dm/1", "--out", tmp_path / "registered", cwd=moved)
    assert contents(tmp_path / "registered") == contents(tmp_path / "shipped")

    again = moved.rename(tmp_path / "again")
    shell("emb3dm", "stage", "register", cwd=again, MLFLOW_TRACKING_URI="sqlite:///mlflow.db")
    assert not workspace.exists() and not moved.exists()
    assert len(list((again / "mlruns").rglob("index.html"))) == 2


@pytest.mark.parametrize("share", [shutil.copyfile, os.symlink])
def test_a_store_that_has_left_its_files_behind_still_finds_them(original, tmp_path, monkeypatch, share):
    share(original / "mlflow.db", tmp_path / "mlflow.db")
    monkeypatch.chdir(tmp_path)
    with model_folder("models:/emb3dm/1") as folder:
        assert contents(folder) == contents(original / "artifacts/model")


def test_an_experiment_reruns_what_depends_on_its_parameter_in_a_new_run(workspace, tmp_path):
    elsewhere = f"sqlite:///{tmp_path / 'elsewhere.db'}"
    ran = repro(workspace, "exp", "run", "-S", "train_stage2.steps=20", MLFLOW_TRACKING_URI=elsewhere)
    assert ran == ["train_stage2", "evaluate", "register"]
    run_id = MlflowClient(elsewhere).get_model_version_by_alias("emb3dm", "challenger").run_id
    assert len(MlflowClient(elsewhere).get_metric_history(run_id, "stage1.loss")) == 3
    assert len(registry(workspace).search_model_versions()) == 1


def test_a_misspelt_parameter_fails_before_any_work(workspace):
    params = workspace / "params.yaml"
    params.write_text(params.read_text().replace("radius:", "raduis:"))
    assert "restore.raduis: no such parameter" in shell("dvc", "repro", cwd=workspace, status=255)


@pytest.mark.parametrize(
    ("file", "stages"),
    [
        ("evaluation/dark_channel.py", {"evaluate"}),
        ("training/stage2.py", {"train_stage2"}),
        ("bridge/windows.py", {"pseudo_label", "evaluate", "register"}),
        ("cli/photos.py", set()),
    ],
)
def test_a_source_file_affects_the_stages_that_import_it(workspace, tmp_path, file, stages):
    package = shutil.copytree(PACKAGE, tmp_path / "installed/emb3dm")
    shell("emb3dm", "sync", cwd=workspace, PYTHONPATH=str(package.parent))
    with (package / file).open("a") as source:
        source.write("# changed\n")
    assert stale(workspace) == stages


def test_a_changed_test_image_retrains_nothing(workspace):
    row = next(row for row in read_table(workspace / "artifacts/split/manifest.csv") if row["split"] == "test")
    save(workspace / row["hazy"], hazed(np.array(Image.open(workspace / row["clear"])), 0.5))
    assert repro(workspace) == ["ingest", "split", "evaluate", "register"]


def test_an_older_revision_gives_back_its_data_and_model(workspace, tmp_path):
    shell("dvc", "remote", "add", "--default", "storage", tmp_path / "storage", cwd=workspace)
    older, old_data, old_model = (
        commit(workspace),
        contents(workspace / "data"),
        contents(workspace / "artifacts/model"),
    )
    shell("dvc", "push", cwd=workspace)

    write_pairs(workspace / "data", range(12, 15))
    assert "train_stage1" in repro(workspace)
    assert contents(workspace / "artifacts/model") != old_model
    commit(workspace)
    shell("dvc", "push", cwd=workspace)

    clone = tmp_path / "clone"
    shell("git", "clone", "--quiet", workspace, clone)
    shell("git", "checkout", "--quiet", older, cwd=clone)
    shell("dvc", "pull", cwd=clone)
    assert contents(clone / "data") == old_data and contents(clone / "artifacts/model") == old_model
    assert stale(clone) == set()
