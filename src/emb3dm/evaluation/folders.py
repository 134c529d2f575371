"""Scoring a file or a folder of results, against clear images matched by name."""

from pathlib import Path
from typing import Any

from emb3dm.config.schema import Evaluate
from emb3dm.data.images import read_photo
from emb3dm.data.names import is_unpaired, named_side
from emb3dm.data.pair_table import is_table, read_pair_table
from emb3dm.data.pairing import match, sides_of
from emb3dm.data.samples import check_comparable, without_border
from emb3dm.data.walk import find_files
from emb3dm.errors import UserError, listing
from emb3dm.evaluation.metrics import Scorer
from emb3dm.progress import track


def _files(given: Path) -> tuple[Path, list[Path], list[Path]]:
    """A folder, and the images and other files in it that `given` stands for."""
    if not given.exists():
        raise UserError(f"{given} does not exist")
    if given.is_file():
        return given.parent, [Path(given.name)], []
    images, others = find_files(given)
    if not images:
        raise UserError(f"no images in {given}")
    return given, images, others


def references(folder: Path, names: list[Path], clear: Path) -> tuple[dict[Path, Path | None], list[Path]]:
    """The clear image of each of the `names` in `folder`, and the clear images that none matches."""
    clear_folder, images, others = _files(clear)
    rows = [row for table in filter(is_table, others) for row in read_pair_table(clear_folder, table, images)]
    sides = sides_of(image for image in images if not is_unpaired(image))
    if named_side(clear.resolve().name) == "hazy" and not rows and "clear" not in sides.values():
        raise UserError(f"{clear} is hazy by its name, or the folders are swapped: the true clear images come second")
    # With a table, a result is named after its hazy image, with or without that one's folders.
    partners = {row.hazy: row.clear for row in rows if row.hazy and row.clear}
    bare = {Path(hazy.name): partner for hazy, partner in partners.items()}
    if len(bare) == len(partners) and all(name.parent == Path() for name in names):
        partners = bare
    listed = {path for row in rows for path in (row.hazy, row.clear)}
    partners |= {image: image for image, side in sides.items() if side != "hazy" and image not in listed}
    matches = match(names, partners)
    if alone := [folder / name for name, key in matches.items() if key is None]:
        raise UserError(f"no clear image in {clear} has a name that matches:\n{listing(alone)}")
    pairs: dict[Path, Path | None] = {
        folder / name: clear_folder / partners[key] for name, key in matches.items() if key
    }
    return pairs, sorted({clear_folder / partner for partner in partners.values()} - set(pairs.values()))


def score_files(predicted: Path, clear: Path | None, config: Evaluate) -> dict[str, Any]:
    folder, names, others = _files(predicted)
    # The results for a whole data set include its clear images', which would only flatter the mean.
    sides = sides_of(names)
    truths = [name for name in names if sides[name] == "clear"] if "hazy" in sides.values() else []
    unpaired = [name for name in names if clear and is_unpaired(name) and name not in truths]
    if not (names := sorted(set(names) - {*truths, *unpaired})):
        raise UserError(f"every result in {predicted} lies in a folder called unpaired, and so has no clear image")
    pairs: dict[Path, Path | None] = {folder / name: clear for name in names}
    unused: list[Path] = []
    if clear is not None and not (predicted.is_file() and clear.is_file()):
        pairs, unused = references(folder, names, clear)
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
        "not_images": [str(folder / name) for name in others],
        "not_predictions": [str(folder / name) for name in truths],
        "unpaired": [str(folder / name) for name in unpaired],
        "images": scores,
    }
