"""Scoring a file or a folder of results, against clear images matched by name."""

from pathlib import Path
from typing import Any

from emb3dm.config.schema import Evaluate
from emb3dm.data.images import find_files, read_photo
from emb3dm.data.pairing import match
from emb3dm.data.samples import check_comparable, without_border
from emb3dm.errors import UserError, listing
from emb3dm.evaluation.metrics import Scorer
from emb3dm.progress import track


def _images(given: Path) -> tuple[Path, list[Path]]:
    """A folder, and the images in it that `given` stands for."""
    if not given.exists():
        raise UserError(f"{given} does not exist")
    folder, names = (given.parent, [Path(given.name)]) if given.is_file() else (given, find_files(given)[0])
    if not names:
        raise UserError(f"no images in {given}")
    return folder, names


def references(predicted: Path, clear: Path | None) -> tuple[dict[Path, Path | None], list[Path]]:
    """Each predicted image's clear one, and the clear images that none matches."""
    folder, names = _images(predicted)
    if clear is None:
        return dict.fromkeys(folder / name for name in names), []
    if predicted.is_file() and clear.is_file():
        return {predicted: clear}, []
    clear_folder, clear_names = _images(clear)
    matches = match(names, clear_names)
    if alone := [folder / name for name, partner in matches.items() if partner is None]:
        raise UserError(f"no image in {clear} has a name that matches:\n{listing(alone)}")
    unused = sorted(set(clear_names) - set(matches.values()))
    pairs = {folder / name: partner and clear_folder / partner for name, partner in matches.items()}
    return pairs, [clear_folder / name for name in unused]


def score_files(predicted: Path, clear: Path | None, config: Evaluate) -> dict[str, Any]:
    pairs, unused = references(predicted, clear)
    scorer, scores = Scorer(config), {}
    for path, partner in track(pairs.items(), "score", len(pairs)):
        image, reference = read_photo(path).pixels, None
        if partner is not None:
            reference = without_border(read_photo(partner).pixels, image)
            check_comparable(image, reference, path, partner)
        scores[str(path)] = scorer(image, reference)
    return {
        **scorer.mean(list(scores.values())),
        "count": len(scores),
        "unavailable": scorer.unavailable,
        "unmatched_clear": [str(path) for path in unused],
        "images": scores,
    }
