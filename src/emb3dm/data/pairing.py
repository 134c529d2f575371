"""Telling hazy from clear, and finding which belong together: by `pairs.csv`, and else by name."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from emb3dm.data.names import is_unpaired, scene_of, side_of, suffix_side
from emb3dm.data.pair_table import is_table, read_pair_table
from emb3dm.data.walk import find_files
from emb3dm.errors import UserError, listing

HAZE_PARAMETER = re.compile(r"_[\d.]+$")


def match(hazy: Iterable[Path], clear: Iterable[Path]) -> dict[Path, Path | None]:
    """Each hazy image's clear one. `0001_0.8_0.2` tries itself, then `0001_0.8`, then `0001`."""
    by_scene = defaultdict(list)
    for path in clear:
        by_scene[scene_of(path).casefold()].append(path)
    matches: dict[Path, Path | None] = {}
    scenes = {path: scene_of(path).casefold() for path in hazy}
    exact = {scene: path for path, scene in scenes.items()}
    for path, scene in scenes.items():
        while scene not in by_scene and HAZE_PARAMETER.search(scene):
            scene = HAZE_PARAMETER.sub("", scene)
        if scene != scenes[path] and scene in by_scene and scene in exact:
            raise UserError(
                f"{path} may be another haze of {by_scene[scene][0]}, whose partner is {exact[scene]}, or may have "
                f"lost its own clear image: number all of that scene's hazy images, or list the pairs in pairs.csv"
            )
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
    others: list[Path] = field(default_factory=list)
    """Files that are neither images nor tables of pairs."""
    parts: dict[Path, str] = field(default_factory=dict)
    """The part of the split that a table gives to a hazy image, or to a clear one alone."""

    def used(self) -> list[Path]:
        return sorted({*(path for pair in self.pairs for path in pair), *self.hazy, *self.clear})


def sides_of(paths: Iterable[Path]) -> dict[Path, str]:
    """`01_hazy` beside `01_GT` says more than the name of the folder that holds them both."""
    suffixes, places = defaultdict(set), {path: (path.parent, scene_of(path).casefold()) for path in paths}
    for path, place in places.items():
        suffixes[place].add(suffix_side(path))
    return {
        path: suffix_side(path) if suffixes[place] >= {"hazy", "clear"} else side_of(path)
        for path, place in places.items()
    }


def pair_up(paths: Iterable[Path]) -> Pairing:
    """Images below a folder with the word `unpaired` in its name are never matched."""
    found = Pairing()
    candidates: dict[str, list[Path]] = {"hazy": [], "clear": []}
    for path, side in sides_of(paths).items():
        if not side:
            found.unknown.append(path)
        elif is_unpaired(path):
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


def discover(folder: Path) -> Pairing:
    """Every file below `folder`, by what it is."""
    images, others = find_files(folder)
    if garbled := [ascii(str(path)) for path in images if re.search("[\ud800-\udfff]", str(path))]:
        raise UserError(f"these names in {folder} are not UTF-8; rename them:\n{listing(garbled)}")
    tables = [path for path in others if is_table(path)]
    rows = [row for table in tables for row in read_pair_table(folder, table, images)]
    listed = {path for row in rows for path in (row.hazy, row.clear)}
    found = pair_up(path for path in images if path not in listed)
    found.others = [path for path in others if path not in tables]
    for hazy, clear, part in rows:
        if hazy and clear:
            found.pairs.append((hazy, clear))
        elif alone := hazy or clear:
            (found.hazy if hazy else found.clear).append(alone)
        if part and (first := hazy or clear):
            found.parts[first] = part
    found.pairs.sort()
    return found
