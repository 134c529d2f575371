"""Pairs to judge models on."""

from dataclasses import replace
from pathlib import Path

from emb3dm.data.catalog import Facts, inspect, samples, swapped
from emb3dm.data.pairing import Pairing, discover
from emb3dm.data.samples import Sample, read_samples
from emb3dm.errors import UserError, listing


def _facts(data: Path, pairs: list[tuple[Path, Path]]) -> dict[Path, Facts]:
    facts = inspect(data, sorted({path for pair in pairs for path in pair}))
    if problems := [fact.problem for fact in facts.values() if fact.problem]:
        raise UserError(f"images that cannot be read:\n{listing(problems)}")
    return facts


def _for_test(pairs: list[tuple[Path, Path]], facts: dict[Path, Facts]) -> list[Sample]:
    """Whatever parts of a split their folders name."""
    return list(samples(Pairing(pairs, parts={hazy: "test" for hazy, _ in pairs}), facts))


def folder_pairs(folder: Path) -> list[Sample]:
    found = discover(folder)
    if not found.pairs:
        raise UserError(f"{folder} holds no hazy/clear pairs, such as hazy/01.jpg and clear/01.jpg")
    if alone := found.hazy + found.clear + found.unknown:
        print(f"{len(alone)} images in {folder} are in no pair, and are not used:\n{listing(alone)}")
    facts = _facts(folder, found.pairs)
    if wrong_way := [f"{hazy} and {clear}" for hazy, clear in sorted(swapped(found.pairs, facts))]:
        raise UserError(f"hazy and clear are swapped in {folder}:\n{listing(wrong_way)}")
    return _for_test(found.pairs, facts)


def split_pairs(evaluation_set: Path, data: Path) -> list[Sample]:
    """The test split, hashed afresh: its files may have changed since it was made."""
    if not evaluation_set.exists():
        raise UserError(f"there is no {evaluation_set}: run this in a trained workspace, or name pairs with --data")
    test = [sample for sample in read_samples(evaluation_set) if sample.split == "test"]
    paths = [(hazy, clear) for clear, hazy in map(Sample.paths, test)]
    hashed = _for_test(paths, _facts(data, paths))
    return [replace(fresh, scene=listed.scene) for fresh, listed in zip(hashed, test, strict=True)]
