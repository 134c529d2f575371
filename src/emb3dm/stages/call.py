"""Calling one stage: its parameters, its paths, its checkpoint and its MLflow run."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emb3dm.config.schema import Params
from emb3dm.errors import UserError
from emb3dm.files import digest, tree_digest
from emb3dm.stages.graph import STAGES
from emb3dm.stages.sources import code_digest

if TYPE_CHECKING:
    from emb3dm.registry.tracking import PipelineRun


@dataclass(frozen=True)
class Context:
    """What an engine knows about the pipeline run that a stage is part of."""

    key: str
    lineage: dict[str, str]
    checkpoints: Path


def _pipeline_run(params: Params, context: Context) -> "PipelineRun":
    from emb3dm.registry.tracking import PipelineRun  # MLflow takes seconds to import

    return PipelineRun(params, context.key, context.lineage)


def call_stage(name: str, params: Params, paths: Mapping[str, Path], context: Context, **options: Any) -> None:
    stage = STAGES[name]
    sections = [getattr(params, section) for section in stage.sections]
    if missing := [str(paths[key]) for key in stage.reads if not paths[key].exists()]:
        raise UserError(f"{name} needs {', '.join(missing)}, which is not there")
    arguments = {key: paths[key] for key in (*stage.reads, *stage.outputs)} | options

    with ExitStack() as stack:
        if stage.trains and (name != "codec" or params.codec.training.steps):
            # Named after all that decides the result, so that no other run's progress is resumed.
            inputs = [tree_digest(paths[key]) for key in stage.inputs]
            fingerprint = digest([section.model_dump() for section in sections], inputs, code_digest(name))
            arguments["checkpoint"] = context.checkpoints / f"{name}-{fingerprint[:16]}.safetensors"
            arguments["log"] = stack.enter_context(_pipeline_run(params, context).child(name))
        elif name == "register":
            arguments["pipeline_run"] = run = _pipeline_run(params, context)
            stack.enter_context(run.failing())
        import_module(f"emb3dm.stages.{name}").run(*sections, **arguments)
    if "checkpoint" in arguments:
        arguments["checkpoint"].unlink()
