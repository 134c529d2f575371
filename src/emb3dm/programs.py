"""Running Git and DVC."""

import os
import subprocess
import sys
from pathlib import Path

from emb3dm.errors import UserError

DVC = (sys.executable, "-m", "dvc")


def output_of(folder: Path, *command: str) -> str:
    """What a command prints when run in `folder`. If it fails, its complaint is the error."""
    variables = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
    result = subprocess.run(
        command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if result.returncode:
        program = "dvc" if command[: len(DVC)] == DVC else command[0]
        raise UserError(f"{program} failed: {' '.join(result.stderr.split())}")
    return result.stdout.strip()
