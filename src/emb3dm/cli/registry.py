"""Commands that work on MLflow's model registry."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from emb3dm.errors import UserError, needs_extra

if TYPE_CHECKING:
    from emb3dm.config.schema import Params
    from emb3dm.registry.versions import Registry

REFUSED = 3

Name = Annotated[str | None, Option(help="The registered model. Default: mlflow.model_name in params.yaml, or emb3dm.")]


def _params(changes: list[str]) -> "Params":
    """Outside a workspace, the parameters have their defaults."""
    from emb3dm.config.params import preset, read_params

    return read_params(file, changes) if (file := Path("params.yaml")).exists() else preset("fast", changes)


@contextmanager
def _opened(name: str | None) -> Iterator["Registry"]:
    """With a `name`, a mistake in params.yaml does not stand in the way of a rollback."""
    from emb3dm.config.params import preset
    from emb3dm.locate import REGISTER_AGAIN

    params = preset("fast", [f"mlflow.model_name={json.dumps(name)}"]) if name else _params([])
    with needs_extra("serve"):
        from emb3dm.registry.versions import Registry
    from mlflow import MlflowException

    try:
        yield Registry(params.mlflow.model_name)
    except MlflowException as error:
        cure = f". {REGISTER_AGAIN}" if error.error_code == "RESOURCE_DOES_NOT_EXIST" else ""
        raise UserError(f"MLflow: {error.message}{cure}") from error


def promote(
    version: Annotated[str, Argument(help="A version's number, or an alias.")] = "challenger",
    data: Annotated[Path | None, Option(help="Folder of held-out pairs. Default: the workspace's test split.")] = None,
    force: Annotated[bool, Option("--force", help="Promote without scoring. Needs --reason.")] = False,
    reason: Annotated[str, Option(help="Why the promotion is forced.")] = "",
    name: Name = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="promote.KEY=VALUE", help="Change a threshold. May be repeated.")
    ] = None,
) -> None:
    """Make a version the champion, if it is better. Exit status: 0 it is the champion, 3 refused, 1 error."""
    if force != bool(reason):
        raise UserError("--force and --reason go together")
    with needs_extra("pipeline"):
        from emb3dm.registry import promotion
    from emb3dm.data.held_out import folder_pairs, split_pairs
    from emb3dm.stages.graph import PATHS

    params = _params(settings or [])
    with _opened(name or params.mlflow.model_name) as registry:
        version, folder = registry.resolve(version), data or Path(PATHS["data"])
        if force:
            decision = promotion.force(registry, version, reason)
        else:
            pairs = folder_pairs(folder) if data else split_pairs(Path(PATHS["evaluation_set"]), folder)
            decision = promotion.promote(registry, version, params.promote, pairs, folder)
    print(f"version {version} {decision.verdict}: {decision.reason}")
    raise Exit(REFUSED if decision.verdict == "refused" else 0)


def rollback(name: Name = None) -> None:
    """Restore the previous champion."""
    with _opened(name) as registry:
        before, after = registry.rollback()
    print(f"version {after} is the champion again, in place of version {before}")


def models(
    name: Name = None, as_json: Annotated[bool, Option("--json", help="Print JSON, with whole hashes.")] = False
) -> None:
    """List the versions, with their aliases, test scores, data version and commit."""
    with _opened(name) as registry:
        versions = registry.overview()
    if as_json:
        print(json.dumps(versions, indent=2))
        return
    widths = {"version": 9, "aliases": 22, "psnr": 9, "ssim": 8, "data": 12, "commit": 12, "created": 12, "decision": 0}
    print("".join(column.ljust(width) for column, width in widths.items()))
    for version in versions:
        cells = {column: str(version.get(column) or "-") for column in widths}
        cells |= {column: cells[column][:10] for column in ("data", "commit", "created")}
        cells["aliases"] = ",".join(version["aliases"]) or "-"
        print("".join(f"{cells[column]} ".ljust(width) for column, width in widths.items()).rstrip())
