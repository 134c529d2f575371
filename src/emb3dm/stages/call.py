"""Calling one stage: its parameters, its paths, its checkpoint and its MLflow run."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emb3dm.config.schema import Codec, Section
from emb3dm.errors import UserError, needs_memory
from emb3dm.files import digest, tree_digest
from emb3dm.imports import kept_for_good
from emb3dm.processes import is_leader, on_sigterm
from emb3dm.stages.graph import STAGES
from emb3dm.stages.sources import code_digest

if TYPE_CHECKING:
    from emb3dm.registry.tracking import PipelineRun


def trains(name: str, sections: Sequence[Section]) -> bool:
    return STAGES[name].trains and not (isinstance(sections[0], Codec) and not sections[0].training.steps)


def recipe_digest(name: str, sections: Sequence[Section]) -> str:
    """All that decides a stage's result, other than its inputs: parameters, code, local weights and PyTorch."""
    weights = [tree_digest(path) for section in sections for path in section.local_paths().values()]
    return digest([section.model_dump() for section in sections], code_digest(name), weights, version("torch"))


def checkpoint_of(name: str, sections: Sequence[Section], paths: Mapping[str, Path], checkpoints: str) -> str:
    """Named after all that decides the result, so that no other run's progress is resumed."""
    fingerprint = digest(recipe_digest(name, sections), [tree_digest(paths[key]) for key in STAGES[name].inputs])
    return f"{checkpoints.rstrip('/')}/{name}-{fingerprint[:16]}.safetensors"


def call_stage(
    name: str,
    sections: Sequence[Section],
    paths: Mapping[str, Path],
    checkpoints: str,
    pipeline_run: Callable[[], "PipelineRun"],
    **options: Any,
) -> None:
    """Run a stage. One that trains leaves its last checkpoint in the folder or prefix `checkpoints`."""
    stage = STAGES[name]
    if missing := [str(paths[key]) for key in stage.reads if not paths[key].exists()]:
        raise UserError(f"{name} needs {', '.join(missing)}, which is not there")
    arguments: dict[str, Any] = {key: paths[key] for key in (*stage.reads, *stage.outputs)} | options

    with needs_memory(name, stage.to_save_memory), ExitStack() as stack:
        if trains(name, sections):
            arguments["checkpoint"] = checkpoint_of(name, sections, paths, checkpoints)
            if is_leader():
                arguments["log"] = stack.enter_context(pipeline_run().child(name))
        elif not is_leader():
            return
        elif name == "evaluate":
            run = pipeline_run()
            arguments["lineage"] = run.lineage() | {"mlflow_run": run.id}
        elif name == "register":
            arguments["pipeline_run"] = pipeline_run()
        with kept_for_good():
            module = import_module(f"emb3dm.stages.{name}")
        module.run(*sections, **arguments)


@contextmanager
def marking_failure(pipeline_run: Callable[[], "PipelineRun"]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        with on_sigterm(lambda: None):  # torchrun sends one as soon as another process has failed
            from mlflow import MlflowException  # slow, and most stages never need it

            if isinstance(error, MlflowException):
                raise UserError(f"MLflow failed; run again when it is back, and nothing is lost: {error}") from error
            if is_leader():
                with suppress(Exception):  # MLflow may have failed too, and must not hide the first error
                    pipeline_run().fail()
        raise
