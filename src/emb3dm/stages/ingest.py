"""Pair the images, validate them, and list them with their hashes."""

from collections import Counter
from pathlib import Path

from emb3dm.config.schema import Ingest
from emb3dm.data.catalog import inspect, samples
from emb3dm.data.expectations import validate
from emb3dm.data.pairing import discover
from emb3dm.data.samples import write_samples
from emb3dm.data.walk import passed_over
from emb3dm.errors import listing


def run(config: Ingest, *, data: Path, catalog: Path, data_docs: Path) -> None:
    found = discover(data)
    print(f"{len(found.pairs)} pairs, {len(found.hazy)} unpaired hazy and {len(found.clear)} unpaired clear images")
    for meaning, paths in (
        ("have no partner, and are used as unpaired photos", found.unmatched),
        ("are not used, since no folder or suffix calls them hazy or clear", found.unknown),
    ):
        if paths:
            print(f"{len(paths)} files {meaning}:\n{listing(paths)}")
    if found.others:
        print(passed_over(found.others))

    facts = inspect(data, found.used())
    for warning in validate(found.pairs, facts, config.min_pairs, data_docs):
        print(f"warning: {warning}")
    write_samples(catalog, listed := list(samples(found, facts)))
    for part, count in sorted(Counter(sample.split for sample in listed if sample.split and sample.is_pair).items()):
        print(f"{count} pairs are marked {part}, by their folder or their row")
