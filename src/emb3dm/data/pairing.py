"""Telling hazy from clear, and finding which belong together, from names alone."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from emb3dm.errors import UserError, listing

FOLDER_SIDES = {
    **dict.fromkeys(("hazy", "haze", "foggy", "input"), "hazy"),
    **dict.fromkeys(("clear", "clean", "gt", "groundtruth", "target"), "clear"),
}
FILLER_WORDS = {"unpaired", "images", "photos"}
SUFFIX = re.compile(r"[_\- ](hazy|haze|foggy|clear|clean|gt)$", re.IGNORECASE)
HAZE_PARAMETER = re.compile(r"_[\d.]+$")


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


def _folder_side(name: str) -> str | None:
    return FOLDER_SIDES.get("".join(word for word in _words(name) if word not in FILLER_WORDS))


def side_of(path: Path) -> str | None:
    """`hazy` or `clear`: what the nearest such folder says, or else the name's suffix."""
    suffix = SUFFIX.search(path.stem)
    sides = [*map(_folder_side, reversed(path.parent.parts)), suffix and FOLDER_SIDES[suffix[1].lower()]]
    return next(filter(None, sides), None)


def scene_of(path: Path) -> str:
    """The path without its extension and without the folders and suffix that name a side."""
    folders = [name for name in path.parent.parts if not _folder_side(name)]
    return unicodedata.normalize("NFC", "/".join([*folders, SUFFIX.sub("", path.stem)]))


def match(hazy: Iterable[Path], clear: Iterable[Path]) -> dict[Path, Path | None]:
    """Each hazy image's clear one. `0001_0.8_0.2` tries itself, then `0001_0.8`, then `0001`."""
    by_scene = defaultdict(list)
    for path in clear:
        by_scene[scene_of(path).casefold()].append(path)
    matches: dict[Path, Path | None] = {}
    for path in hazy:
        scene = scene_of(path).casefold()
        while scene not in by_scene and HAZE_PARAMETER.search(scene):
            scene = HAZE_PARAMETER.sub("", scene)
        candidates = by_scene.get(scene, [])
        if len(candidates) > 1:
            raise UserError(f"{path} matches more than one clear image; keep one of:\n{listing(candidates)}")
        matches[path] = candidates[0] if candidates else None
    return matches


@dataclass
class Pairing:
    pairs: list[tuple[Path, Path]] = field(default_factory=list)
    """(hazy, clear)"""
    hazy: list[Path] = field(default_factory=list)
    clear: list[Path] = field(default_factory=list)
    unmatched: list[Path] = field(default_factory=list)
    """Those of `hazy` and `clear` that lay among the pairs but have no partner."""
    unknown: list[Path] = field(default_factory=list)
    """Images that are neither hazy nor clear by name, such as transmission maps."""


def pair_up(paths: Iterable[Path]) -> Pairing:
    """Images below a folder with the word `unpaired` in its name are never matched."""
    found = Pairing()
    candidates: dict[str, list[Path]] = {"hazy": [], "clear": []}
    for path in paths:
        if (side := side_of(path)) is None:
            found.unknown.append(path)
        elif any("unpaired" in _words(name) for name in path.parent.parts):
            getattr(found, side).append(path)
        else:
            candidates[side].append(path)
    matches = match(candidates["hazy"], candidates["clear"])
    found.pairs = [(hazy, clear) for hazy, clear in matches.items() if clear]
    used = {path for pair in found.pairs for path in pair}
    for side, members in candidates.items():
        alone = [path for path in members if path not in used]
        getattr(found, side).extend(alone)
        found.unmatched.extend(alone)
    return found
