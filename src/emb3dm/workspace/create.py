"""Making a workspace: a Git and DVC repository with its own copy of the data."""

import shutil
import subprocess
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from emb3dm.config.params import to_yaml
from emb3dm.config.schema import Params
from emb3dm.data.pair_table import TABLE, is_table
from emb3dm.data.pairing import discover
from emb3dm.data.synthesis import write_demo_data
from emb3dm.data.walk import find_files, passed_over
from emb3dm.errors import UserError
from emb3dm.files import PACKAGE, write_text
from emb3dm.local_store import DATABASE, follow_move
from emb3dm.programs import DVC, output_of
from emb3dm.workspace.dvcfile import SOURCE_REMOTE, dvc_yaml

IGNORED = """\
/artifacts/
/checkpoints/
/dvc_plots/
/mlflow.db*
/mlruns/
/reports/data_docs
/reports/evaluation
/reports/index.html
"""


def _copies(workspace: Path, sources: list[tuple[Path, Path]]) -> dict[Path, Path]:
    """Each image's and table's place below `data/`, and the user's file that goes there."""
    copies: dict[Path, Path] = {}
    for source, place in sources:
        images, others = find_files(source)
        if not images:
            raise UserError(f"no images in {source}")
        if workspace.resolve().is_relative_to(source.resolve()):
            raise UserError(f"{workspace} lies inside {source}, which must stay as it is")
        if place == Path():
            images += [name for name in others if is_table(name)]
        if others := sorted(set(others) - set(images)):
            print(passed_over([source / name for name in others]))
        copies |= {place / name: source / name for name in images}
    return copies


def _with_absolute_paths(params: Params) -> Params:
    """Stages run in the workspace, and not where the paths were typed."""
    values = params.model_dump()
    for name, section in params:
        values[name] |= {key: str(path.absolute()) for key, path in section.local_paths().items()}
    return Params(**values)


def create(
    workspace: Path, params: Params, data: Path | None, hazy: Sequence[Path] = (), clear: Sequence[Path] = ()
) -> None:
    """With no `data`, the demo's is made. A failure leaves nothing behind."""
    existed = workspace.exists()
    if existed and (not workspace.is_dir() or any(workspace.iterdir())):
        raise UserError(f"{workspace} already exists and is not an empty folder")
    if data and data.is_file():
        raise UserError(f"--data takes a folder, not {data}. A table of pairs goes in that folder, as {TABLE}.")
    sources = [(data, Path())] if data else []
    for side, folders in (("hazy", hazy), ("clear", clear)):
        places = (Path("unpaired", side, f"set-{number}") for number in count(1))
        sources += zip(folders, (place for place in places if not (data and (data / place).exists())), strict=False)
    copies = _copies(workspace, sources)
    if data and (found := len(discover(data).pairs)) < params.ingest.min_pairs:
        raise UserError(
            f"{data} holds {found} hazy/clear pairs, and {params.ingest.min_pairs} are needed (ingest.min_pairs). "
            "Pairs share a name, as hazy/01.jpg and clear/01.jpg or 01_hazy.jpg and 01_GT.jpg do, "
            f"or are listed in a {TABLE} with the columns hazy and clear."
        )

    workspace.mkdir(parents=True, exist_ok=True)
    try:
        if data is None:
            write_demo_data(workspace / "data")
        for place, source in copies.items():
            (workspace / "data" / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, workspace / "data" / place)
        write_text(workspace / "params.yaml", to_yaml(_with_absolute_paths(params)))
        write_text(workspace / ".gitignore", IGNORED)
        _start_repository(workspace)
    except BaseException:
        for made in workspace.iterdir():
            shutil.rmtree(made) if made.is_dir() else made.unlink()
        if not existed:
            workspace.rmdir()
        raise


def _start_repository(workspace: Path) -> None:
    from dvc.repo import Repo

    output_of(workspace, "git", "init", "--quiet")
    with Repo.init(str(workspace.resolve())) as repo, repo.config.edit() as config:
        config["core"].update(analytics=False, check_update=False, autostage=True)
        config["remote"][SOURCE_REMOTE] = {"url": str(PACKAGE)}
    output_of(workspace, *DVC, "add", "data")
    write_text(workspace / "dvc.yaml", dvc_yaml())
    output_of(workspace, "git", "add", "--all")
    # DVC experiments need a first commit, even where Git has not been told who the user is.
    known = not subprocess.run(["git", "var", "GIT_COMMITTER_IDENT"], cwd=workspace, capture_output=True).returncode
    identity = [] if known else ["-c", "user.name=emb3dm init", "-c", "user.email="]
    output_of(workspace, "git", *identity, "commit", "--quiet", "--message", "Start an emb3dm workspace")


def sync(workspace: Path) -> None:
    """Fit a workspace to the emb3dm that is installed here, and to where it now lies."""
    if not (workspace / ".dvc").is_dir():
        raise UserError(f"{workspace.resolve()} is not a workspace: it has no .dvc folder")
    follow_move(workspace / DATABASE)
    if (workspace / "src" / "emb3dm").resolve() == PACKAGE:  # the project's own checkout
        write_text(workspace / "dvc.yaml", dvc_yaml("src/emb3dm"))
        return
    output_of(workspace, *DVC, "remote", "add", "--local", "--force", SOURCE_REMOTE, str(PACKAGE))
    write_text(workspace / "dvc.yaml", dvc_yaml())
