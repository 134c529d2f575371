"""Pairs to judge models on, and the record of what a model has learnt from."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from emb3dm.data.catalog import inspect, samples, swapped
from emb3dm.data.duplicates import neighbours
from emb3dm.data.pairing import Pairing, discover
from emb3dm.data.samples import DATA, Sample, read_samples, write_samples
from emb3dm.errors import UserError, listing


def write_trained_on(path: Path, training_set: Path) -> None:
    """Hashes, and no names, of every training and validation image."""
    write_samples(path, read_samples(training_set), ("hazy_sha256", "clear_sha256", "hazy_look", "clear_look"))


def _hashed(data: Path, pairs: list[tuple[Path, Path]], validated: bool) -> list[Sample]:
    facts = inspect(data, sorted({path for pair in pairs for path in pair}))
    if problems := [fact.problem for fact in facts.values() if fact.problem]:
        raise UserError(f"images that cannot be read:\n{listing(problems)}")
    if not validated and (wrong_way := [f"{hazy} and {clear}" for hazy, clear in sorted(swapped(pairs, facts))]):
        raise UserError(f"hazy and clear are swapped in {data}:\n{listing(wrong_way)}")
    return list(samples(Pairing(pairs), facts))


def folder_pairs(folder: Path) -> list[Sample]:
    found = discover(folder)
    if not found.pairs:
        raise UserError(f"{folder} holds no hazy/clear pairs, such as hazy/01.jpg and clear/01.jpg")
    if alone := found.hazy + found.clear + found.unknown:
        print(f"{len(alone)} images in {folder} are in no pair, and are not used:\n{listing(alone)}")
    return _hashed(folder, found.pairs, validated=False)


def split_pairs(evaluation_set: Path, data: Path) -> list[Sample]:
    """The test split, hashed afresh: its files may have changed since it was made."""
    if not evaluation_set.exists():
        raise UserError(f"there is no {evaluation_set}: run this in a trained workspace, or name pairs with --data")
    test = [sample for sample in read_samples(evaluation_set) if sample.split == "test"]
    paths = [(Path(each.hazy.removeprefix(DATA)), Path(each.clear.removeprefix(DATA))) for each in test]
    hashed = _hashed(data, paths, validated=True)
    return [replace(fresh, scene=listed.scene) for fresh, listed in zip(hashed, test, strict=True)]


def unseen(pairs: Sequence[Sample], trained_on: Sequence[Sample]) -> list[Sample]:
    """The distinct pairs that hold no image of `trained_on`, nor a resized or recompressed copy of one."""
    hashes = {sha for sample in trained_on for sha in sample.content}
    kept = (pair for pair, linked in zip(pairs, neighbours(pairs, trained_on), strict=True) if not len(linked))
    return list({pair.content: pair for pair in kept if hashes.isdisjoint(pair.content)}.values())
