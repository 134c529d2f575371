"""The `emb3dm` command. Heavy packages are imported only inside the command that needs them."""

import sys
from typing import Annotated

import typer

from emb3dm.cli import photos, registry, workspaces
from emb3dm.errors import UserError

app = typer.Typer(
    help="Train, track and run EM-B³DM dehazing models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    *(workspaces.init, photos.dehaze, photos.haze, photos.score),
    *(registry.promote, registry.rollback, registry.models),
    *(photos.export, workspaces.sync, workspaces.stage),
):
    app.command()(command)
app.command(hidden=True)(workspaces.demo_data)


@app.callback()
def _options(local_rank: Annotated[int, typer.Option("--local_rank", hidden=True)] = 0) -> None:
    # The `deepspeed` launcher passes this, and also sets LOCAL_RANK, which is the one that is read.
    del local_rank


def run(commands: typer.Typer) -> None:
    """Show a problem with the user's files or settings as a message, with exit status 1."""
    try:
        commands()
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")


def main() -> None:
    run(app)
