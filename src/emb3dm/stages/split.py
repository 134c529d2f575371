"""Divide the samples into test, validation, paired and unpaired."""

from collections import Counter
from pathlib import Path

from emb3dm.config.schema import Split
from emb3dm.data import splits
from emb3dm.data.samples import read_samples, write_samples
from emb3dm.data.split_history import read_history, write_history
from emb3dm.data.tables import write_table


def run(config: Split, *, catalog: Path, split: Path, history: Path) -> None:
    """`history` is read as well as written: it remembers each sample's side, for each seed."""
    by_seed = read_history(history)
    outcome = splits.split(read_samples(catalog), config, by_seed.get(config.seed, []))
    by_seed[config.seed] = outcome.history

    write_samples(split / "manifest.csv", outcome.samples, ("split", "scene", "hazy", "clear"))
    write_samples(split / "training.csv", (sample for sample in outcome.samples if sample.split != "test"))
    write_samples(split / "evaluation.csv", (sample for sample in outcome.samples if sample.split in ("val", "test")))
    aside = [(sample.hazy, sample.clear, reason) for sample, reason in outcome.set_aside]
    write_table(split / "set_aside.csv", ("hazy", "clear", "reason"), aside)
    write_history(history, by_seed)

    counts = Counter(sample.split for sample in outcome.samples)
    print(", ".join(f"{counts[name]} {name}" for name in ("paired", "unpaired", "val", "test")))
    if aside:
        print(outcome.set_aside_listing())
