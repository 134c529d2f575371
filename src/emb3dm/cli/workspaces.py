"""Commands that make and run a workspace."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from emb3dm.errors import needs_extra


def init(
    directory: Annotated[Path, Argument(metavar="DIR", help="The new workspace.")],
    data: Annotated[Path | None, Option(help="Folder of hazy/clear pairs. Default: the demo's data.")] = None,
    unpaired_hazy: Annotated[list[Path] | None, Option(help="Folder of hazy photos. May be repeated.")] = None,
    unpaired_clear: Annotated[list[Path] | None, Option(help="Folder of clear photos. May be repeated.")] = None,
    preset: Annotated[str | None, Option(help="fast (default with --data), demo, vqgan or paper.")] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="SECTION.KEY=VALUE", help="Change a parameter. May be repeated.")
    ] = None,
) -> None:
    """Make a workspace, with a copy of the data under DVC. Then run `dvc repro` in it."""
    from emb3dm.config import params

    chosen = params.preset(preset or ("fast" if data else "demo"), settings or ())
    with needs_extra("pipeline"):
        from emb3dm.workspace.create import create

        create(directory, chosen, data, unpaired_hazy or (), unpaired_clear or ())
    print(f"Next: cd {shlex.quote(str(directory))} && dvc repro")


def sync() -> None:
    """Fit this workspace to the installed emb3dm, after an upgrade or a move, or on another machine."""
    with needs_extra("pipeline"):
        from emb3dm.workspace import create

    create.sync(Path())


def stage(
    name: Annotated[str, Argument(help="A stage in dvc.yaml.")],
    processes: Annotated[
        int, Option(min=1, envvar="EMB3DM_PROCESSES", help="Training processes to start: one for each GPU.")
    ] = 1,
    checkpoints: Annotated[
        str, Option(envvar="EMB3DM_CHECKPOINTS", help="Folder or s3:// prefix. Default: the workspace's checkpoints/.")
    ] = "",
) -> None:
    """Run one stage in this workspace. `dvc repro` calls this."""
    from emb3dm.locate import workspace
    from emb3dm.workspace.stage import run_stage

    with needs_extra("pipeline"):
        run_stage(name, processes, checkpoints or str(workspace() / "checkpoints"))


def demo_data(directory: Path) -> None:
    """Write the demo's data set."""
    with needs_extra("pipeline"):
        from emb3dm.data.synthesis import write_demo_data

    write_demo_data(directory)
