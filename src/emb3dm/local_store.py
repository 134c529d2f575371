"""The MLflow store in a workspace: making it, and keeping the absolute paths in it right when the workspace moves."""

import sqlite3
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

DATABASE, FILES = "mlflow.db", "mlruns"
IN_WORKSPACE = "emb3dm.in_workspace"
"""The tag of an experiment whose files lie beside the database."""

_LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
)


def files_beside(database: Path) -> Path:
    return database.resolve().with_name(FILES)


def _is_made(store: sqlite3.Connection) -> bool:
    return bool(store.execute("SELECT 1 FROM sqlite_master WHERE name = 'experiment_tags'").fetchall())


def make_whole(database: Path, make: Callable[[Path], object]) -> None:
    """If the store is new, `make` it elsewhere and copy that in one transaction.

    MLflow makes its tables in many, and after a kill among them can neither open the store nor finish it.
    """
    with closing(sqlite3.connect(database, timeout=60)) as store:
        if _is_made(store):
            return
        with tempfile.TemporaryDirectory() as scratch:
            make(elsewhere := Path(scratch, DATABASE))
            with closing(sqlite3.connect(elsewhere)) as made:
                script = "".join(made.iterdump())
        try:
            store.executescript(script)
        except sqlite3.OperationalError as error:
            store.rollback()
            if not _is_made(store):  # or else another process was first
                raise OSError(f"cannot write {database}: {error}") from error


def follow_move(database: Path) -> None:
    """Point the store of a moved or copied workspace at its own files. Any other store is only read."""
    if not database.is_file():
        return
    here = files_beside(database)
    try:
        with closing(sqlite3.connect(database, timeout=60)) as store, store:
            if not _is_made(store):
                return
            earlier = store.execute(
                "SELECT DISTINCT artifact_location FROM experiments JOIN experiment_tags USING (experiment_id) "
                "WHERE key = ? AND artifact_location != ?",
                (IN_WORKSPACE, str(here)),
            )
            for (old,) in earlier.fetchall():
                if Path(old).exists() and not here.exists():
                    continue  # only the database has moved
                for table, column in _LOCATIONS:
                    store.execute(
                        f"UPDATE {table} SET {column} = :here || substr({column}, length(:old) + 1) "
                        f"WHERE instr({column} || '/', :old || '/') = 1",
                        {"here": str(here), "old": old},
                    )
    except sqlite3.Error as error:
        print(f"warning: cannot point {database} at the files in {here}: {error}", file=sys.stderr)
