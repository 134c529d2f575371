"""Pair the images, validate them, and list them with their hashes."""

from pathlib import Path

from emb3dm.config.schema import Ingest
from emb3dm.data.catalog import inspect, samples
from emb3dm.data.expectations import validate
from emb3dm.data.pairing import discover
from emb3dm.data.samples import write_samples
from emb3dm.errors import listing


def run(config: Ingest, *, data: Path, catalog: Path, data_docs: Path) -> None:
    found = discover(data)
    print(f"{len(found.pairs)} pairs, {len(found.hazy)} unpaired hazy and {len(found.clear)} unpaired clear images")
    for meaning, paths in (
        ("have no partner, and are used as unpaired photos", found.unmatched),
        ("are not used, since no folder or suffix calls them hazy or clear", found.unknown),
        ("are not used, since they are not of a known image type", found.others),
    ):
        if paths:
            print(f"{len(paths)} files {meaning}:\n{listing(paths)}")

    facts = inspect(data, found.used())
    for warning in validate(found.pairs, facts, config.min_pairs, data_docs):
        print(f"warning: {warning}")
    write_samples(catalog, samples(found, facts))
