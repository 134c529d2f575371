"""A step's plan is its cache key, so it must change exactly when the step's result could."""

import shutil
from types import SimpleNamespace

import pytest

from emb3dm.cluster import steps
from emb3dm.config.params import to_yaml
from emb3dm.registry.tracking import connect
from emb3dm.stages import sources
from tests.helpers import tiny, write_pairs


@pytest.fixture
def plans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_pairs(tmp_path / "photos", range(2))

    def prepare(*overrides, processes=1):
        monkeypatch.setenv(steps.RUN_KEY, str(next(keys)))
        return steps.prepare(to_yaml(tiny()), overrides, str(tmp_path / "photos"), "", "state", 1, processes)

    keys = iter(range(100))
    return prepare


def changed(before, after):
    return {name for name in before if before[name] != after[name]}


def test_plans_follow_parameters_data_and_code(plans, tmp_path, monkeypatch):
    before = plans()
    assert changed(before, plans()) == set()
    assert changed(before, plans("network.width=4")) == {"train_stage1", "train_stage2"}
    assert changed(before, plans("restore.radius=5")) == {"evaluate"}

    monkeypatch.setattr(sources, "PACKAGE", shutil.copytree(sources.PACKAGE, tmp_path / "emb3dm"))
    with (sources.PACKAGE / "training/stage2.py").open("a") as source:
        source.write("# changed\n")
    assert changed(before, plans()) == {"train_stage2"}
    write_pairs(tmp_path / "photos", [2])
    assert changed(before, now := plans()) == {"train_stage2", "fetch"}
    with (sources.PACKAGE / "data/images.py").open("a") as source:
        source.write("# changed\n")
    assert "fetch" in changed(now, plans())


def test_a_deleted_experiment_is_named(plans):
    plans()
    (client := connect()).delete_experiment(client.get_experiment_by_name("emb3dm").experiment_id)
    with pytest.raises(SystemExit, match=r"is deleted.*mlflow\.experiment"):
        plans()


def test_bad_settings_stop_the_first_step(plans, monkeypatch):
    with pytest.raises(SystemExit, match=r"split\.sed: no such parameter"):
        plans("split.sed=1")
    with pytest.raises(SystemExit, match=r"train_stage1\.batch_size \(4\) must be a multiple"):
        plans(processes=3)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    with pytest.raises(SystemExit, match="MLFLOW_TRACKING_URI is not set"):
        plans()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///mlflow.db")
    with pytest.raises(SystemExit, match="neither on S3 nor on the volume"):
        plans()
    monkeypatch.setenv(steps.NEEDS_GPU, "1")
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(SystemExit, match="PyTorch sees none"):
        plans()


def test_shards_join_in_their_own_order_and_none_may_be_missing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parts = []
    for number in (2, 0, 1):
        (folder := tmp_path / str(number)).mkdir()
        (folder / "pairs.bin").write_text(str(number))
        parts.append(SimpleNamespace(path=str(folder), metadata={"shard": float(number), "shards": 3.0}))
    steps.join(parts, SimpleNamespace(path="joined"))
    assert (tmp_path / "joined/pairs.bin").read_text() == "012"
    with pytest.raises(SystemExit, match="expected 3 shards"):
        steps.join(parts[1:], SimpleNamespace(path="short"))
