"""The error that the command line shows as a message rather than a traceback."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class UserError(ValueError):
    """A problem with the user's files or settings. The message names the cause."""


def listing(items: Sequence[object], most: int = 10) -> str:
    """The first few items, one per indented line, and a count of the rest."""
    lines = [f"  {item}" for item in items[:most]]
    if len(items) > most:
        lines.append(f"  and {len(items) - most} more")
    return "\n".join(lines)


def is_out_of_memory(error: BaseException) -> bool:
    """On the CPU and on MPS, PyTorch raises a plain RuntimeError."""
    signs = ("can't allocate memory", "out of memory", "bad_alloc")
    return isinstance(error, MemoryError) or (isinstance(error, RuntimeError) and any(s in str(error) for s in signs))


@contextmanager
def needs_memory(name: str, cure: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise UserError(f"{name} ran out of memory: {cure}") from error


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around imports that the base install lacks: name the extra that brings them."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(f"{error}: this needs emb3dm's `{extra}` extra (pip install '.[{extra}]')") from error
    except ImportError as error:
        if error.name != "cv2":
            raise
        cure = "pip install --force-reinstall --no-deps opencv-python-headless"
        raise UserError(f"pyiqa brought an OpenCV that needs display libraries ({error}); run: {cure}") from error
