"""Encode the training and validation images once, into memory-mapped stores."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor

from emb3dm.codecs.catalog import load_codec
from emb3dm.config.schema import CacheLatents
from emb3dm.data.cache import variants, write_description
from emb3dm.data.samples import Sample, read_samples
from emb3dm.data.shards import WHOLE, Shard
from emb3dm.data.store import write_store
from emb3dm.device import best_device, place
from emb3dm.files import digest
from emb3dm.progress import track


def run(
    config: CacheLatents, *, training_set: Path, codec: Path, data: Path, latents: Path, shard: Shard = WHOLE
) -> None:
    device = best_device()
    model = place(load_codec(codec), device)

    @torch.inference_mode()
    def encoded(name: str, samples: Sequence[Sample]) -> Iterator[Tensor]:
        settings = config.model_copy(update={"variants": 1}) if name == "val" else config
        for sample in track(samples, f"cache {name}", len(samples)) if samples else ():
            for images in variants(sample.read(data), model, settings, int(digest(sample.content), 16)):
                yield model.encode(images.to(device))

    stores: dict[str, list[Sample]] = {"paired": [], "val": [], "clear": [], "hazy": []}
    for sample in read_samples(training_set):
        stores[sample.split if sample.is_pair else "hazy" if sample.hazy else "clear"].append(sample)
    for name, samples in stores.items():
        # Ordered by content, so that names neither change the result nor line up the unpaired sides.
        write_store(latents / name, encoded(name, shard.of(sorted(samples, key=lambda sample: sample.content))))
    write_description(latents, model, config)
