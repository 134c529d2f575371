"""What unpaired images are worth: four ways to spend about the time of STEPS steps of the full method.

python benchmarks/unpaired.py WORKSPACE STEPS [SEED]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from arms import Bench, in_both_stages, lengths
from torch.nn import functional as F

from emb3dm.codecs.catalog import load_codec
from emb3dm.config.schema import Params
from emb3dm.data.cache import variants
from emb3dm.data.store import write_store
from emb3dm.data.synthesis import add_haze

EM_ROUNDS = 2
EM_COST = 1.17
"""The teacher's passes make stage 1 this much slower, so it gets that many fewer steps."""


def synthetic_pairs(bench: Bench, params: Params, latents: Path) -> Path:
    """Each variant of each unpaired clear image under its own haze: a depth that rises up the picture, with hills."""
    codec, rng = load_codec(latents / "codec"), np.random.default_rng(params.train_stage2.seed)
    photos = (sample.read(bench.workspace / "data")[0] for sample in bench.samples() if not sample.hazy)

    def pair(clear: torch.Tensor, number: int) -> torch.Tensor:
        coarse = torch.linspace(1, 0.3, 5)[:, None] * torch.from_numpy(rng.uniform(0.6, 1.4, (1, 1, 5, 5))).float()
        depth = F.interpolate(coarse, clear.shape[:2], mode="bilinear", align_corners=True)[0, 0]
        hazy = add_haze(clear, depth, rng.uniform(0.2, 1.2), torch.full((3,), rng.uniform(0.8, 1)))
        return codec.encode(
            list(variants([clear, hazy], codec, params.cache_latents, int(rng.integers(2**31))))[number]
        )

    records = (pair(clear, number) for clear in photos for number in range(params.cache_latents.variants))
    write_store(bench.scratch / "synthetic" / "pairs", records)
    return bench.scratch / "synthetic"


def main(workspace: str, steps: str, seed: str = "0") -> None:
    preset = Params()
    first = int(steps) * preset.train_stage1.steps // (preset.train_stage1.steps + preset.train_stage2.steps)
    second = int(steps) - first
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(workspace), Path(scratch))

        def params(*settings: str) -> Params:
            return bench.params(*settings, *in_both_stages("compile_from=1", f"seed={seed}"))

        def report(name: str, used: Params, latents: Path, *stages: Path) -> None:
            dehazers = [bench.dehazer(used, latents, stage) for stage in stages]
            scores = [(bench.psnr(dehazer, "val"), bench.test(dehazer)) for dehazer in dehazers]
            each = "; ".join(f"validation {validation:.2f}, test {test}" for validation, test in scores)
            print(f"{name}: {max(scores)[1]} in {bench.training_seconds / 60:.1f} core-minutes ({each})", flush=True)
            bench.training_seconds = 0

        def semi_supervised(name: str, *settings: str) -> float:
            """Returns its time, in steps of its stage 2."""
            full = params(*settings)
            latents = bench.latents(full, bench.samples())
            stage1, pseudo, before = bench.stage1(full, latents), bench.pseudo(full, latents), bench.training_seconds
            stage2, seconds = bench.stage2(full, latents, pseudo), bench.training_seconds
            report(name, full, latents, stage1, stage2)
            return second * seconds / (seconds - before)

        total = round(semi_supervised("the full method", *lengths(first, second)))
        # The controls spend all that time on dehazing, and keep every augmentation that pairs allow.
        mixed, alone = params(*lengths(1, total)), params(*lengths(1, total), "train_stage2.real_share=1")
        pairs = bench.latents(alone, [sample for sample in bench.samples() if sample.is_pair])
        synthetic = synthetic_pairs(bench, mixed, pairs)
        report(f"with synthetic haze, {total} steps", mixed, pairs, bench.stage2(mixed, pairs, synthetic))
        report(f"pairs alone, {total} steps", alone, pairs, bench.stage2(alone, pairs, synthetic))
        shorter = lengths(round(first / EM_COST), second)
        semi_supervised("with EM rounds", *shorter, f"train_stage1.em_rounds={EM_ROUNDS}")


if __name__ == "__main__":
    main(*sys.argv[1:])
