"""Running one stage on a workspace's files, as `dvc.yaml` asks."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from emb3dm import storage
from emb3dm.config.params import read_params
from emb3dm.config.schema import Params
from emb3dm.errors import UserError, listing
from emb3dm.files import digest, file_digest
from emb3dm.imports import kept_for_good
from emb3dm.processes import is_leader, launch, world_size
from emb3dm.programs import output_of
from emb3dm.stages.call import call_stage, checkpoint_of, marking_failure, trains
from emb3dm.stages.graph import PATHS, STAGES
from emb3dm.stages.sources import code_digest

if TYPE_CHECKING:
    from emb3dm.registry.tracking import PipelineRun

LOCK = ".dvc/tmp/emb3dm.lock"


def git_commit() -> str:
    try:
        return output_of(Path(), "git", "rev-parse", "HEAD")
    except UserError:
        return "unknown"


def discard_checkpoint_before(name: str, params: Params, paths: dict[str, Path], checkpoints: str) -> None:
    """A stage cannot discard its own: killed before DVC has recorded its outputs, it would start from nothing."""
    if (before := {later: earlier for earlier, later in pairwise(STAGES)}.get(name)) is None:
        return
    sections = [getattr(params, section) for section in STAGES[before].sections]
    if trains(before, sections) and all(paths[key].exists() for key in STAGES[before].inputs):
        storage.delete(checkpoint_of(before, sections, paths, checkpoints))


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


def run_stage(name: str, processes: int, checkpoints: str) -> None:
    if name not in STAGES:
        raise UserError(f"there is no stage {name!r}; the stages are {', '.join(STAGES)}")
    params = read_params(Path("params.yaml"))
    params.check_processes(processes)
    sections = [getattr(params, section) for section in STAGES[name].sections]
    if processes > 1 and world_size() == 1 and trains(name, sections):
        launch(processes, "emb3dm", "stage", name, "--checkpoints", checkpoints)
        return
    paths = {key: Path(path) for key, path in PATHS.items()}
    if name == "ingest":
        refuse_linked_folders(paths["data"])

    def pipeline_run() -> "PipelineRun":
        """Stages that see the same parameters, data and code belong to one pipeline run."""
        with kept_for_good():
            from emb3dm.registry.tracking import PipelineRun  # MLflow takes seconds to import

        content = {"data_hash": file_digest(paths["catalog"]), "code_hash": code_digest(*STAGES)}
        key = digest(params.model_dump(), content, str(Path.cwd()))
        return PipelineRun.open(key, params, {"git_commit": git_commit(), **content})

    with only_stage() if is_leader() else nullcontext():
        if is_leader():
            discard_checkpoint_before(name, params, paths, checkpoints)
        # Until the data has been accepted, there is no run to mark.
        with nullcontext() if name in ("ingest", "split") else marking_failure(pipeline_run):
            call_stage(name, sections, paths, checkpoints, pipeline_run)
