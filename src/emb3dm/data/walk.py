"""Finding the images in a folder."""

import os
from collections.abc import Sequence
from pathlib import Path

from emb3dm.data.images import EXTENSIONS
from emb3dm.errors import UserError, listing

LITTER = {
    *("__macosx", "thumbs.db", "desktop.ini", "$recycle.bin", "system volume information"),
    *("@eadir", "#recycle", "#snapshot", "@recycle", "@recently-snapshot"),  # a NAS's thumbnails and old copies
}


def find_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """The images below `folder`, and the other files and locked folders, relative to it and sorted.

    Links are followed, except into a loop. Hidden files and system litter are passed over.
    """
    found: list[Path] = []

    def walk(here: Path, above: frozenset[Path]) -> None:
        if (real := (folder / here).resolve()) in above:
            return
        for entry in os.scandir(real):
            if entry.name.startswith(".") or entry.name.lower() in LITTER:
                continue
            if entry.is_dir() and os.access(entry, os.R_OK | os.X_OK):
                walk(here / entry.name, above | {real})
            else:
                found.append(here / entry.name)

    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder")
    walk(Path(), frozenset())
    found.sort()
    return (
        [path for path in found if path.suffix.lower() in EXTENSIONS],
        [path for path in found if path.suffix.lower() not in EXTENSIONS],
    )


def passed_over(others: Sequence[object]) -> str:
    return f"{len(others)} files are not used, since they are not of a known image type:\n{listing(others)}"
