"""The record of what a model has learnt from, which keeps those images out of its judging."""

from collections.abc import Sequence
from pathlib import Path

from emb3dm.data.duplicates import neighbours
from emb3dm.data.samples import Sample, read_samples, write_samples


def write_trained_on(path: Path, training_set: Path) -> None:
    """Hashes, and no names, of every training and validation image."""
    write_samples(path, read_samples(training_set), ("hazy_sha256", "clear_sha256", "hazy_look", "clear_look"))


def unseen(pairs: Sequence[Sample], trained_on: Sequence[Sample]) -> list[Sample]:
    """The distinct pairs that hold no image of `trained_on`, nor a resized, recompressed or turned copy of one."""
    hashes = {sha for sample in trained_on for sha in sample.content}
    kept = (pair for pair, linked in zip(pairs, neighbours(pairs, trained_on), strict=True) if not len(linked))
    return list({pair.content: pair for pair in kept if hashes.isdisjoint(pair.content)}.values())
