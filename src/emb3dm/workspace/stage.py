"""Running one stage on a workspace's files, as `dvc.yaml` asks."""

from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from emb3dm import storage
from emb3dm.config.params import read_params
from emb3dm.config.schema import Params
from emb3dm.errors import UserError
from emb3dm.files import digest, file_digest
from emb3dm.imports import kept_for_good
from emb3dm.processes import is_leader, launch, world_size
from emb3dm.programs import output_of
from emb3dm.stages.call import call_stage, checkpoint_of, marking_failure, trains
from emb3dm.stages.graph import PATHS, STAGES
from emb3dm.stages.sources import code_digest
from emb3dm.workspace.guards import only_stage, refuse_linked_folders, refusing_changes

if TYPE_CHECKING:
    from emb3dm.registry.tracking import PipelineRun


def git_commit() -> str:
    try:
        return output_of(Path(), "git", "rev-parse", "HEAD")
    except UserError:
        return "unknown"


def discard_checkpoint_before(name: str, params: Params, paths: dict[str, Path], checkpoints: str) -> None:
    """A stage cannot discard its own: killed before DVC has recorded its outputs, it would start from nothing."""
    if (before := {later: earlier for earlier, later in pairwise(STAGES)}.get(name)) is None:
        return
    sections = STAGES[before].sections_of(params)
    if trains(before, sections) and all(paths[key].exists() for key in STAGES[before].inputs):
        storage.delete(checkpoint_of(before, sections, paths, checkpoints))


def run_stage(name: str, processes: int, checkpoints: str) -> None:
    if name not in STAGES:
        raise UserError(f"there is no stage {name!r}; the stages are {', '.join(STAGES)}")
    params = read_params(Path("params.yaml"))
    params.check_processes(processes)
    sections = STAGES[name].sections_of(params)
    if processes > 1 and world_size() == 1 and trains(name, sections):
        with only_stage():  # only the leader waits later, while the others would read what is still being written
            pass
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

    with ExitStack() as stack:
        if is_leader():
            stack.enter_context(only_stage())
            discard_checkpoint_before(name, params, paths, checkpoints)
        if name not in ("ingest", "split"):  # until the data has been accepted, there is no run to mark
            stack.enter_context(marking_failure(pipeline_run))
        if is_leader():
            stack.enter_context(refusing_changes(name, params, paths))
        call_stage(name, sections, paths, checkpoints, pipeline_run)
