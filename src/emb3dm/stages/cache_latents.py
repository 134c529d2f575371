"""Encode the training and validation images once, into memory-mapped stores."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor

from emb3dm.codecs.catalog import load_codec
from emb3dm.config.schema import CacheLatents
from emb3dm.data.cache import encode_in_batches, variants, write_description
from emb3dm.data.samples import Sample, read_samples
from emb3dm.data.shards import WHOLE, Shard
from emb3dm.data.store import write_store
from emb3dm.device import best_device, place, reuse_freed_memory
from emb3dm.files import digest
from emb3dm.progress import track
from emb3dm.threads import in_threads

CHUNK = 8
"""Samples that may share a batch. Shards take whole chunks, so that their number changes no bit."""


def run(
    config: CacheLatents, *, training_set: Path, codec: Path, data: Path, latents: Path, shard: Shard = WHOLE
) -> None:
    reuse_freed_memory()
    device = best_device()
    model = place(load_codec(codec), device)

    def encoded(name: str, samples: Sequence[Sample]) -> Iterator[Tensor]:
        settings = config.model_copy(update={"variants": 1}) if name == "val" else config

        @torch.inference_mode()
        def encode(chunk: Sequence[Sample]) -> list[Tensor]:
            records = (
                images
                for sample in chunk
                for images in variants(sample.read(data), model, settings, int(digest(sample.content), 16))
            )
            return list(encode_in_batches(model, records, device))

        chunks = shard.of([samples[first : first + CHUNK] for first in range(0, len(samples), CHUNK)])
        # With a working size, reading is most of the work. Without, one batch may fill the memory.
        done = in_threads(encode, chunks) if model.working_size else map(encode, chunks)
        for records in track(done, f"cache {name}", len(chunks)) if chunks else ():
            yield from records

    stores: dict[str, list[Sample]] = {"paired": [], "val": [], "clear": [], "hazy": []}
    for sample in read_samples(training_set):
        stores[sample.split if sample.is_pair else "hazy" if sample.hazy else "clear"].append(sample)
    for name, samples in stores.items():
        # Ordered by content, so that names neither change the result nor line up the unpaired sides.
        write_store(latents / name, encoded(name, sorted(samples, key=lambda sample: sample.content)))
    scenes = {sample.clear_sha256 for sample in stores["paired"] + stores["clear"]}
    write_description(latents, model, config, len(scenes))
