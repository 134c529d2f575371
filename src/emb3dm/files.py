"""Hashing files, and writing them so that a half-written one is never seen."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from emb3dm.errors import UserError

PACKAGE = Path(__file__).parent


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*values: object) -> str:
    """SHA-256 of JSON-serialisable values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def tree_digest(path: Path) -> str:
    """A hash of a file's bytes, or of the names and bytes of everything in a folder."""
    if path.is_file():
        return file_digest(path)
    files = (file for file in path.rglob("*") if file.is_file())
    return digest({file.relative_to(path).as_posix(): file_digest(file) for file in files})


@contextmanager
def replacing(path: Path, writer: str = "") -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block finishes.

    The same `writer` gets the same scratch path, and so clears away what a kill left there.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{digest(path.name, writer)[:16]}.partial")  # the name itself may be at the limit
    try:
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())  # or a power cut could leave the new name on an empty file
        scratch.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):  # a full disk's error names no file
            error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def read_text(path: Path) -> str:
    """A file that a user typed, with or without a byte-order mark."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text: save it as UTF-8 (in a spreadsheet, as CSV UTF-8)") from error


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, allow_nan=False) + "\n")
