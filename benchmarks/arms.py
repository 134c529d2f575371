"""Short trainings on a workspace's split, for comparisons. Each arm runs the pipeline's own stages."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean

from torch import Tensor

from emb3dm.codecs.catalog import load_codec
from emb3dm.config.params import read_params
from emb3dm.config.schema import Evaluate, Params
from emb3dm.data.samples import Sample, read_samples, write_samples
from emb3dm.evaluation.metrics import Scorer
from emb3dm.files import digest
from emb3dm.nn.saved import load_predictor
from emb3dm.restore.dehazer import Dehazer
from emb3dm.restore.model import Model
from emb3dm.stages import cache_latents, codec, pseudo_label, train_stage1, train_stage2
from emb3dm.stages.graph import PATHS


def in_both_stages(*settings: str) -> list[str]:
    return [f"train_stage{number}.{setting}" for number in (1, 2) for setting in settings]


def lengths(stage1: int, stage2: int) -> list[str]:
    return [f"train_stage1.steps={stage1}", f"train_stage2.steps={stage2}", *in_both_stages("max_epochs=null")]


@dataclass
class Bench:
    """`workspace` has run `dvc repro split`. What arms share is made once, in `scratch`."""

    workspace: Path
    scratch: Path
    training_seconds: float = 0.0

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(Evaluate(no_reference=[]))

    @cached_property
    def held_out(self) -> dict[str, list[list[Tensor]]]:
        samples = read_samples(self.workspace / PATHS["evaluation_set"])
        return {part: [s.read(self.workspace / "data") for s in samples if s.split == part] for part in ("val", "test")}

    def params(self, *settings: str) -> Params:
        return read_params(self.workspace / "params.yaml", settings)

    def samples(self) -> list[Sample]:
        return read_samples(self.workspace / PATHS["training_set"])

    def once(self, make: Callable[[Path], None], *key: object) -> Path:
        if not (folder := self.scratch / digest(*map(str, key))[:12]).exists():
            start = time.process_time()
            make(folder)
            self.training_seconds += (time.process_time() - start) * (key[0] != "latents")
        return folder

    def latents(self, params: Params, samples: Sequence[Sample]) -> Path:
        """A folder with the latents, and the codec in `codec`."""

        def make(folder: Path) -> None:
            write_samples(table := folder / "training.csv", samples)
            data, made = self.workspace / "data", folder / "codec"
            codec.run(params.codec, training_set=table, data=data, codec=made)
            cache_latents.run(params.cache_latents, training_set=table, data=data, codec=made, latents=folder)

        return self.once(make, "latents", params.codec, params.cache_latents, samples)

    def stage1(self, params: Params, latents: Path) -> Path:
        sections = params.train_stage1, params.network, params.bridge
        return self.once(lambda out: train_stage1.run(*sections, latents=latents, stage1=out), *sections, latents)

    def pseudo(self, params: Params, latents: Path) -> Path:
        sections, teacher = (params.pseudo_label, params.bridge), self.stage1(params, latents)
        return self.once(
            lambda out: pseudo_label.run(*sections, latents=latents, stage1=teacher, pseudo=out), *sections, teacher
        )

    def stage2(self, params: Params, latents: Path, pseudo: Path) -> Path:
        sections = params.train_stage2, params.network, params.bridge
        return self.once(
            lambda out: train_stage2.run(*sections, latents=latents, pseudo=pseudo, stage2=out), *sections, pseudo
        )

    def dehazer(self, params: Params, latents: Path, stage: Path) -> Dehazer:
        return Dehazer(Model(load_codec(latents / "codec"), params.bridge, params.restore, load_predictor(stage)))

    def psnr(self, dehaze: Callable[[Tensor], Tensor], part: str) -> float:
        return fmean(self.scorer.peak_ratio(dehaze(hazy), clear) for clear, hazy in self.held_out[part])

    def test(self, dehazer: Dehazer) -> str:
        means = self.scorer.mean([self.scorer(dehazer(hazy), clear) for clear, hazy in self.held_out["test"]])
        return f"{means['psnr']:.2f} / {means['ssim']:.3f}"
