"""What unpaired images are worth: four ways to spend the same number of steps.

python benchmarks/unpaired.py WORKSPACE STEPS [SEED]
"""

import shutil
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

STAGE1_SHARE, EM_ROUNDS = 0.25, 2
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
    total, first = int(steps), round(STAGE1_SHARE * int(steps))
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

        # The controls spend all their steps on dehazing, and keep every augmentation that pairs allow.
        alone = params(*lengths(1, total), "train_stage2.real_share=1")
        pairs = bench.latents(alone, [sample for sample in bench.samples() if sample.is_pair])
        for suffix in (".bin", ".shapes"):  # stage 2 opens a store of pseudo-pairs, though it draws none
            shutil.copyfile(pairs / f"paired{suffix}", pairs / f"pairs{suffix}")
        report("pairs alone", alone, pairs, bench.stage2(alone, pairs, pairs))
        mixed = params(*lengths(1, total))
        report("with synthetic haze", mixed, pairs, bench.stage2(mixed, pairs, synthetic_pairs(bench, mixed, pairs)))

        rounds = [*lengths(round(first / EM_COST), total - first), f"train_stage1.em_rounds={EM_ROUNDS}"]
        for name, settings in (("the full method", lengths(first, total - first)), ("with EM rounds", rounds)):
            full = params(*settings)
            latents = bench.latents(full, bench.samples())
            stages = bench.stage1(full, latents), bench.stage2(full, latents, bench.pseudo(full, latents))
            report(name, full, latents, *stages)


if __name__ == "__main__":
    main(*sys.argv[1:])
