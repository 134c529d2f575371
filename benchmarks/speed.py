"""Every speed ratio, for the model and the test photos of a trained workspace.

python benchmarks/speed.py WORKSPACE [PEER]
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import command_speed
import python_speed
import training_speed
from PIL import Image
from timing import milliseconds

from emb3dm.data.samples import read_samples
from emb3dm.stages.graph import PATHS, STAGES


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


def main(workspace: str, peer: str | None = None) -> None:
    root = Path(workspace)
    test = [sample for sample in read_samples(root / PATHS["evaluation_set"]) if sample.split == "test"]
    photos = [Image.fromarray(sample.read(root / "data")[1].numpy()) for sample in test]
    with tempfile.TemporaryDirectory() as scratch:
        python_speed.report(root / PATHS["model"], photos[0], peer, Path(scratch))
        command_speed.report(root / PATHS["model"], photos, Path(scratch))
    training_speed.report(root)
    pipeline(root)


if __name__ == "__main__":
    main(*sys.argv[1:])
