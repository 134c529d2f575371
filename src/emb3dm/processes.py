"""Several training processes: which one this is, starting them, and being told to stop."""

import logging
import os
import signal
import socket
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
    """Run `python -m module` under torchrun, which passes signals on. A failure ends as it would in one process."""
    from torch.distributed import run
    from torch.distributed.elastic.multiprocessing import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

    options = [f"--nproc-per-node={processes}", "--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    logging.disable(logging.ERROR)  # torchrun's report would bury the failing process's own message
    try:
        run.run(run.parse_args([*options, "--module", module, *arguments]))
    except SignalException as stop:
        raise SystemExit(128 + stop.sigval) from None
    except ChildFailedError as error:
        status = error.get_first_failure()[1].exitcode
        raise SystemExit(status if status > 0 else 128 - status) from None
    finally:
        logging.disable(logging.NOTSET)
