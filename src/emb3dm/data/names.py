"""What an image's path says about it: its side, its part of the split, and its scene."""

import re
import unicodedata
from functools import cache
from pathlib import Path

SIDES = {
    **dict.fromkeys(("hazy", "haze", "foggy", "input", "inputs"), "hazy"),
    **dict.fromkeys(("clear", "clean", "gt", "groundtruth", "target", "targets"), "clear"),
}
PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
FILLER_WORDS = {"unpaired", "image", "images", "photo", "photos", "set", "path", "file"}
SUFFIX = re.compile(rf"[_\-. ]({'|'.join(SIDES)})$", re.IGNORECASE)


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


@cache
def meaning(name: str) -> tuple[str, str]:
    """The side and the part that a folder's or a column's name stands for, such as `train_hazy`. Either may be ""."""
    part = next((PARTS[word] for word in words(name) if word in PARTS), "")
    rest = "".join(word for word in words(name) if word not in FILLER_WORDS and word not in PARTS)
    return (SIDES.get(rest, ""), part) if rest in SIDES or not rest else ("", "")


def suffix_side(path: Path) -> str:
    return SIDES[suffix[1].casefold()] if (suffix := SUFFIX.search(path.stem)) else ""


def side_of(path: Path) -> str:
    """`hazy` or `clear`: what the nearest such folder says, or else the name's suffix."""
    return next(filter(None, (meaning(name)[0] for name in reversed(path.parent.parts))), suffix_side(path))


def part_of(path: Path) -> str:
    """`train`, `val` or `test`: what the nearest such folder says."""
    return next(filter(None, (meaning(name)[1] for name in reversed(path.parent.parts))), "")


def scene_of(path: Path) -> str:
    """The path without its extension and without the folders and suffix that name a side."""
    folders = [meaning(name)[1] if any(meaning(name)) else name for name in path.parent.parts]
    return unicodedata.normalize("NFC", "/".join([*filter(None, folders), SUFFIX.sub("", path.stem)]))
