"""Every speed ratio, for the model and the test photos of a trained workspace.

python benchmarks/speed.py WORKSPACE [PEER] [--only PART]...
"""

import subprocess
import tempfile
from enum import StrEnum, auto
from functools import cache, partial
from pathlib import Path
from typing import Annotated

import command_speed
import python_speed
import training_speed
import typer
from PIL import Image
from timing import milliseconds

from emb3dm.data.samples import read_samples
from emb3dm.stages.graph import PATHS, STAGES


class Part(StrEnum):
    PYTHON = auto()
    COMMAND = auto()
    TRAINING = auto()
    PIPELINE = auto()


@cache
def photos(workspace: Path) -> list[Image.Image]:
    test = (each for each in read_samples(workspace / PATHS["evaluation_set"]) if each.split == "test")
    return [Image.fromarray(each.read(workspace / "data")[1].numpy()) for each in test]


def pipeline(workspace: Path) -> None:
    """Reruns the stages that do not train, which leaves their outputs as they were."""
    repro = partial(subprocess.run, cwd=workspace, check=True, capture_output=True)
    others = [name for name in STAGES if not name.startswith("train_")]
    repro(["dvc", "repro"])
    times = milliseconds({"idle": partial(repro, ["dvc", "repro"])}, 3)
    times |= milliseconds({"others": partial(repro, ["dvc", "repro", "--force", "--single-item", *others])}, 1)
    print(
        f"dvc repro: {times['others'] / 1000:.0f} s without training, {times['idle'] / 1000:.1f} s with nothing to do"
    )


def main(workspace: Path, peer: Annotated[str | None, typer.Argument()] = None, only: list[Part] | None = None) -> None:
    model, parts = workspace / PATHS["model"], only or list(Part)
    with tempfile.TemporaryDirectory() as scratch:
        if Part.PYTHON in parts:
            python_speed.report(model, photos(workspace)[0], peer, Path(scratch))
        if Part.COMMAND in parts:
            command_speed.report(model, photos(workspace), Path(scratch))
    if Part.TRAINING in parts:
        training_speed.report(workspace)
    if Part.PIPELINE in parts:
        pipeline(workspace)


if __name__ == "__main__":
    typer.run(main)
