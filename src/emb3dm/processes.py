"""Several training processes: which one this is, starting them, and being told to stop."""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

PREEMPTED = 128 + signal.SIGTERM


def rank() -> int:
    return int(os.environ.get("RANK", "0"))


def world_size() -> int:
    return int(os.environ.get("WORLD_SIZE", "1"))


def is_leader() -> bool:
    """Only the leader logs and writes."""
    return rank() == 0


@contextmanager
def on_sigterm(action: Callable[[], object]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # Python gives signals to no other
        yield
        return
    previous = signal.signal(signal.SIGTERM, lambda *_: action())
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def launch(processes: int, module: str, *arguments: str) -> None:
    """Run `python -m module` under torchrun, passing SIGTERM on so that training can save."""
    options = [f"--nproc-per-node={processes}", "--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    command = [sys.executable, "-m", "torch.distributed.run", *options, "--module", module, *arguments]
    with subprocess.Popen(command) as torchrun, on_sigterm(torchrun.terminate):
        if status := torchrun.wait():
            raise SystemExit(status)
