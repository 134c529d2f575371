"""What an image's path says about it: its side, its part of the split, and its scene."""

import re
import unicodedata
from functools import cache
from pathlib import Path

from emb3dm.errors import UserError

SIDES = {
    **dict.fromkeys(("hazy", "haze", "foggy", "input", "inputs"), "hazy"),
    **dict.fromkeys(("clear", "clean", "gt", "groundtruth", "target", "targets"), "clear"),
}
PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
PART = re.compile(rf"({'|'.join(PARTS)})(set|data|images)?\d*")
FILLER_WORDS = {"unpaired", "image", "images", "photo", "photos", "set", "data", "path", "file"}
SUFFIX = re.compile(rf"(?:^|[_\-. ])({'|'.join(SIDES)})$", re.IGNORECASE)


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


@cache
def named_part(name: str) -> str:
    """`test` for `test`, `TestSet` or `SOTS_test`, and so on. A name with two parts, or none, gives ""."""
    parts = {PARTS[found[1]] for word in words(name) if (found := PART.fullmatch(word))}
    return parts.pop() if len(parts) == 1 else ""


def _other_words(name: str) -> str:
    return "".join(word for word in words(name) if word not in FILLER_WORDS and not PART.fullmatch(word))


@cache
def named_side(name: str) -> str:
    """`hazy` for a folder or a column called `Hazy Images` or `train_input`, and so on; else ""."""
    return SIDES.get(_other_words(name), "")


def is_unpaired(path: Path) -> bool:
    return any("unpaired" in words(name) for name in path.parent.parts)


def suffix_side(path: Path) -> str:
    return SIDES[suffix[1].casefold()] if (suffix := SUFFIX.search(path.stem)) else ""


def side_of(path: Path) -> str:
    """`hazy` or `clear`: what the nearest such folder says, or else the name's suffix.

    `unpaired/hazy` and `unpaired/clear`, which `init` makes as it is told, hold whatever lies below them.
    """
    folders = path.parent.parts
    deciding = folders if folders[:1] == ("unpaired",) else reversed(folders)
    return next(filter(None, map(named_side, deciding)), suffix_side(path))


def part_of(path: Path) -> str:
    """`train`, `val` or `test`: what the nearest such folder says. `test` outweighs a `train station` below it."""
    named = [name for name in path.parent.parts if named_part(name)]
    if plain := [name for name in named if named_side(name) or not _other_words(name)]:
        return named_part(plain[-1])
    if len(parts := set(map(named_part, named))) > 1:
        raise UserError(f"the folders of {path} name both {' and '.join(sorted(parts))}: rename one of them")
    return parts.pop() if parts else ""


def scene_of(path: Path) -> str:
    """The path without its extension and without the folders and suffix that name a side."""
    folders = [named_part(name) if named_side(name) else name for name in path.parent.parts]
    return unicodedata.normalize("NFC", "/".join(filter(None, [*folders, SUFFIX.sub("", path.stem)])))
