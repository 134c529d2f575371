"""Make the codec: build or fetch it, and train it on the training images if asked to."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor

from emb3dm.codecs.catalog import new_codec, save_codec
from emb3dm.config.schema import Codec
from emb3dm.data.pixels import to_batch
from emb3dm.data.samples import read_samples
from emb3dm.data.store import Store, write_store
from emb3dm.processes import is_leader
from emb3dm.training.autoencoding import CodecObjective
from emb3dm.training.history import write_history
from emb3dm.training.loop import Log, train


def run(
    config: Codec,
    *,
    training_set: Path,
    data: Path,
    codec: Path,
    checkpoint: str | None = None,
    log: Log | None = None,
) -> None:
    torch.manual_seed(config.training.seed)
    model, history = new_codec(config), []

    def pixels(*splits: str) -> Iterator[Tensor]:
        samples = [sample for sample in read_samples(training_set) if sample.split in splits]
        sides = {
            sha: sample.only(side)
            for sample in samples
            for side, sha in zip(("hazy", "clear"), sample.content, strict=True)
            if sha
        }
        for sha in sorted(sides)[: config.training.max_images]:
            [image] = sides[sha].read(data)
            yield to_batch(image, model.working_shape(image.shape[0], image.shape[1]))

    if config.training.steps:
        with tempfile.TemporaryDirectory() as scratch:
            training, val = Path(scratch, "training"), Path(scratch, "val")
            write_store(training, pixels("paired", "unpaired"))
            write_store(val, pixels("val"))
            objective = CodecObjective(model, config.training, Store(training), Store(val))
            history = train("codec.training", objective, config.settled_training(), checkpoint, log)
    if is_leader():
        save_codec(codec, model)
        write_history(codec, history)
