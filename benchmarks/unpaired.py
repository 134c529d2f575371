"""What unpaired images are worth: four ways to spend about the time of STEPS steps of the full method.

python benchmarks/unpaired.py WORKSPACE STEPS [--only ARM]... [--seed N]
"""

import tempfile
from enum import StrEnum, auto
from pathlib import Path

import numpy as np
import torch
import typer
from arms import Bench, in_both_stages, lengths
from torch.nn import functional as F

from emb3dm.codecs.catalog import load_codec
from emb3dm.config.schema import Params
from emb3dm.data.cache import variants
from emb3dm.data.samples import Sample
from emb3dm.data.store import write_store
from emb3dm.data.synthesis import add_haze
from emb3dm.restore.dehazer import Dehazer

EM_ROUNDS = 2
EM_COST = 1.17
"""The teacher's passes make stage 1 this much slower, so it gets that many fewer steps."""
STAGE1_COST = 1.5
"""The controls get this many steps for each of stage 1, which is slower, is compiled apart and makes pseudo-labels."""


class Arm(StrEnum):
    PAIRS = auto()
    SYNTHETIC = auto()
    FULL = auto()
    EM = auto()


def synthetic_pairs(bench: Bench, params: Params, latents: Path, clear: list[Sample]) -> Path:
    """Each variant of each `clear` image under its own haze: a depth that rises up the picture, with hills."""
    codec, rng = load_codec(latents / "codec"), np.random.default_rng(params.train_stage2.seed)
    photos = (sample.read(bench.workspace / "data")[0] for sample in clear)

    def pair(photo: torch.Tensor, number: int) -> torch.Tensor:
        coarse = torch.linspace(1, 0.3, 5)[:, None] * torch.from_numpy(rng.uniform(0.6, 1.4, (1, 1, 5, 5))).float()
        depth = F.interpolate(coarse, photo.shape[:2], mode="bilinear", align_corners=True)[0, 0]
        hazy = add_haze(photo, depth, rng.uniform(0.2, 1.2), torch.full((3,), rng.uniform(0.8, 1)))
        return codec.encode(
            list(variants([photo, hazy], codec, params.cache_latents, int(rng.integers(2**31))))[number]
        )

    records = (pair(photo, number) for photo in photos for number in range(params.cache_latents.variants))
    write_store(bench.scratch / "synthetic" / "pairs", records)
    return bench.scratch / "synthetic"


def settings(arm: Arm, steps: int) -> list[str]:
    """The controls spend all their time on dehazing, and keep every augmentation that pairs allow."""
    preset = Params()
    first = steps * preset.train_stage1.steps // (preset.train_stage1.steps + preset.train_stage2.steps)
    second = steps - first
    control = lengths(1, second + round(first * STAGE1_COST))
    return {
        Arm.PAIRS: [*control, "train_stage2.real_share=1"],
        Arm.SYNTHETIC: control,
        Arm.FULL: lengths(first, second),
        Arm.EM: [*lengths(round(first / EM_COST), second), f"train_stage1.em_rounds={EM_ROUNDS}"],
    }[arm]


def trained(bench: Bench, arm: Arm, params: Params) -> list[Dehazer]:
    """Each stage's model, for validation to choose from."""
    if arm in (Arm.FULL, Arm.EM):
        latents = bench.latents(params, bench.samples())
        stages = [bench.stage1(params, latents), bench.stage2(params, latents, bench.pseudo(params, latents))]
    else:
        latents = bench.latents(params, [sample for sample in bench.samples() if sample.is_pair])
        clear = [sample for sample in bench.samples() if arm is Arm.SYNTHETIC and not sample.hazy]
        stages = [bench.stage2(params, latents, synthetic_pairs(bench, params, latents, clear))]
    return [bench.dehazer(params, latents, stage) for stage in stages]


def main(workspace: Path, steps: int, only: list[Arm] | None = None, seed: int = 0) -> None:
    for arm in only or Arm:
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(workspace, Path(scratch))
            params = bench.params(*settings(arm, steps), *in_both_stages("compile_from=1", f"seed={seed}"))
            scores = [(bench.psnr(dehazer, "val"), bench.test(dehazer)) for dehazer in trained(bench, arm, params)]
        each = "; ".join(f"validation {validation:.2f}, test {test}" for validation, test in scores)
        print(f"{arm}: {max(scores)[1]} in {bench.training_seconds / 60:.1f} core-minutes ({each})", flush=True)


if __name__ == "__main__":
    typer.run(main)
