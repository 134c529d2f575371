"""Every speed ratio, for the model and the test photos of a trained workspace.

python benchmarks/speed.py WORKSPACE [PEER] [--only PART ...]
"""

import argparse
import subprocess
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import command_speed
import python_speed
import training_speed
from PIL import Image
from timing import milliseconds

from emb3dm.data.samples import read_samples
from emb3dm.stages.graph import PATHS, STAGES

PARTS = ("python", "command", "training", "pipeline")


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


def main(workspace: Path, peer: str | None, only: Sequence[str]) -> None:
    model, samples = workspace / PATHS["model"], read_samples(workspace / PATHS["evaluation_set"])
    photos = [Image.fromarray(each.read(workspace / "data")[1].numpy()) for each in samples if each.split == "test"]
    with tempfile.TemporaryDirectory() as scratch:
        if "python" in only:
            python_speed.report(model, photos[0], peer, Path(scratch))
        if "command" in only:
            command_speed.report(model, photos, Path(scratch))
    if "training" in only:
        training_speed.report(workspace)
    if "pipeline" in only:
        pipeline(workspace)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("workspace", type=Path)
    parser.add_argument("peer", nargs="?")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    main(**vars(parser.parse_args()))
