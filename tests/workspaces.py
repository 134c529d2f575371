"""One tiny workspace, made and run with the real commands, for every test that needs it whole."""

import json
import time
from itertools import pairwise

from emb3dm.stages.graph import STAGES
from tests.helpers import TINY_OPTIONS, commit, hazed, save, scene, shell, write_pairs
from tests.servers import running, wait_until

PHOTOS, SECONDS = "my photos", "seconds.json"


def initialised(root):
    """The same data and parameters each time."""
    photos = write_pairs(root / PHOTOS, range(12))
    save(root / "more/a.png", hazed(scene(90)))
    shell("emb3dm", "init", "w", "--data", photos, "--unpaired-hazy", "more", *TINY_OPTIONS, cwd=root)
    return root / "w"


def wait_for_stage(name, process):
    wait_until(lambda: f"> emb3dm stage {name}" in process.log.read_text(), process)
    return time.monotonic()


def reproduce(workspace):
    """Run every stage and commit. The seconds that each took are left beside the workspace."""
    with running(["dvc", "repro"], workspace) as process:
        starts = [wait_for_stage(name, process) for name in STAGES]
        assert process.wait(300) == 0, process.log.read_text()
    seconds = [end - start for start, end in pairwise([*starts, time.monotonic()])]
    process.log.unlink()
    commit(workspace)
    workspace.with_name(SECONDS).write_text(json.dumps(dict(zip(STAGES, seconds, strict=True))))
