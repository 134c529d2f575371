"""Keeping what DVC records of a stage true to what the stage did."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from emb3dm.config.params import read_params
from emb3dm.config.schema import Params
from emb3dm.errors import UserError, listing
from emb3dm.stages.call import recipe_digest
from emb3dm.stages.graph import STAGES

LOCK = ".dvc/tmp/emb3dm.lock"


def refuse_linked_folders(data: Path) -> None:
    """DVC does not look into them, so their images would be trained on and be in no version of the data."""
    if links := sorted(path for path in data.rglob("*") if path.is_symlink() and path.is_dir()):
        raise UserError(f"DVC does not version linked folders; copy their images into {data}:\n{listing(links)}")


@contextmanager
def only_stage() -> Iterator[None]:
    """A stage outlives a `dvc repro` that is killed, and would write its result over that of the next one."""
    lock = FileLock(LOCK)
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        print("another `emb3dm stage` still runs in this workspace; waiting until it ends, or you end it", flush=True)
        held = lock.acquire()
    with held:
        yield


def _stamps(paths: list[Path]) -> set[tuple[Path, int, int]]:
    files = (file for path in paths for file in (path, *path.rglob("*")) if file.is_file())
    return {(file, (status := file.stat()).st_size, status.st_mtime_ns) for file in files}


@contextmanager
def refusing_changes(name: str, params: Params, paths: Mapping[str, Path]) -> Iterator[None]:
    """DVC notes a stage's parameters, code and inputs when it ends, and would credit the result to the new ones.

    Earlier stages' parameters count too, since MLflow is told them last.
    """
    stage, so_far = STAGES[name], list(STAGES.values())[: list(STAGES).index(name) + 1]
    inputs, sections = [paths[key] for key in stage.inputs], stage.sections_of(params)
    recipe, stamps = recipe_digest(name, sections), _stamps(inputs)
    yield
    now = read_params(Path("params.yaml"))
    changed = sorted({str(file) for file, *_ in stamps ^ _stamps(inputs)})
    if any(each.sections_of(now) != each.sections_of(params) for each in so_far):
        changed.append("params.yaml")
    if recipe != recipe_digest(name, sections):
        changed.append("its code, or the weights that it reads")
    if changed:
        for path in (paths[key] for key in stage.outputs if key != "history"):  # or a waiting stage would use them
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        raise UserError(f"run `dvc repro` again, since these changed while {name} ran:\n{listing(changed)}")
