import re
import signal
import sqlite3
import sys
from contextlib import closing

import pytest
from mlflow import MlflowClient

from emb3dm.errors import UserError
from emb3dm.local_store import DATABASE, make_whole
from emb3dm.locate import tracking_uri
from emb3dm.registry.tracking import connect
from tests.helpers import shell


def schema(database):
    """The words of each definition, sorted, because MLflow lists a table's constraints in any order."""
    with closing(sqlite3.connect(database)) as store:
        rows = store.execute("SELECT name, sql FROM sqlite_master")
        return {name: sorted(re.findall(r"\w+", sql or "")) for name, sql in rows}


def tables(*names):
    def make(path):
        with closing(sqlite3.connect(path)) as store:
            store.executescript("".join(f"CREATE TABLE {name} (value);" for name in names))

    return make


def test_a_kill_among_mlflows_migrations_leaves_a_workspace_that_works(tmp_path, monkeypatch):
    script = """
import signal, alembic.op
from emb3dm.registry.tracking import connect
create = alembic.op.create_table
alembic.op.create_table = lambda *a, **k: (create(*a, **k), signal.raise_signal(signal.SIGKILL))
connect(must_exist=False).search_experiments()
"""
    shell(sys.executable, "-c", script, cwd=tmp_path, status=-signal.SIGKILL, TMPDIR=str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for client in (connect(must_exist=False), MlflowClient(own := f"sqlite:///{tmp_path}/own.db", own)):
        assert client.create_experiment("haze") == "1"
        assert client.create_registered_model("haze").name == "haze"
    assert schema(DATABASE) == schema("own.db")


def test_of_two_processes_that_make_the_store_the_first_is_kept(tmp_path):
    def overtaken(path):
        tables("a_second", "experiment_tags")(path)
        make_whole(tmp_path / DATABASE, tables("a_first", "experiment_tags"))

    make_whole(tmp_path / DATABASE, overtaken)
    assert list(schema(tmp_path / DATABASE)) == ["a_first", "experiment_tags"]


def test_a_copy_that_fails_leaves_nothing_of_itself(tmp_path):
    tables("taken")(tmp_path / DATABASE)
    with pytest.raises(OSError, match=r"cannot write .*mlflow\.db"):
        make_whole(tmp_path / DATABASE, tables("experiment_tags", "taken"))
    assert list(schema(tmp_path / DATABASE)) == ["taken"]


@pytest.mark.parametrize("name", ["My%20Work", "100%bad", "haze?"])
@pytest.mark.parametrize("uri", ["", f"sqlite:///{DATABASE}"])
def test_a_workspace_that_mlflow_would_misread_is_refused_and_nothing_is_written(tmp_path, monkeypatch, name, uri):
    (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / name)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    with pytest.raises(UserError, match="move the workspace"):
        connect(must_exist=False)
    assert list(tmp_path.rglob("*")) == [tmp_path / name]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", elsewhere := f"sqlite:///{tmp_path}/own.db")
    assert tracking_uri() == elsewhere


def test_a_percent_sign_that_starts_no_code_is_accepted(tmp_path, monkeypatch):
    (folder := tmp_path / "100% haze #1").mkdir()
    monkeypatch.chdir(folder)
    assert connect(must_exist=False).create_experiment("haze") == "1"
    assert list(tmp_path.iterdir()) == [folder]
