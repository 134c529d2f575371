"""Real servers on the loopback address."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import requests

from tests.helpers import environment

TOOLS = Path(__file__).parents[1] / ".tools/bin"


def program(name):
    """A test that lacks a program is skipped, except in CI, where it fails."""
    if path := shutil.which(name, path=f"{TOOLS}{os.pathsep}{os.environ['PATH']}"):
        return path
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed: see docs/development.md")


@contextmanager
def running(command, folder, **variables):
    """A process in a group of its own, since servers start children. Its output is in `process.log`."""
    log = folder / f"process-{time.time_ns()}.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [str(word) for word in command],
            cwd=folder,
            env=environment(**variables),
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    process.log = log
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_until(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline, process.log.read_text()
        time.sleep(0.05)


@contextmanager
def serving(command, health, folder, verify=True, **variables):
    def healthy():
        with suppress(OSError):
            return requests.get(health, timeout=10, verify=verify).ok

    with running(command, folder, **variables) as process:
        wait_until(healthy, process)
        yield process
