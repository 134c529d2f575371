"""What speed costs in test PSNR: inference and training, each beside its plain form.

python benchmarks/accuracy.py WORKSPACE STEPS SEEDS

SEEDS is how many pairs of trainings to compare: two or more.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, stdev

import torch
from arms import Bench, lengths
from python_speed import session_of
from torch import Tensor
from torch.nn import functional as F

from emb3dm import Dehazer
from emb3dm.restore.export import export
from emb3dm.stages.graph import PATHS

TRAININGS = (["train_stage1.compile_from=1"], ["train_stage1.compile_from=null", "train_stage1.precision=fp32"])


@torch.no_grad()
def plainly(dehazer: Dehazer, pixels: Tensor) -> Tensor:
    """In floats throughout, with full-size maps."""
    codec, image = dehazer.model.codec, pixels.permute(2, 0, 1)[None].contiguous() / 255
    height, width, _ = pixels.shape
    source = codec.encode(F.interpolate(image, codec.working_shape(height, width), mode="bilinear", antialias=True))
    maps = dehazer.maps(source, dehazer.cross(source, "dehaze"))
    gain, offset = (F.interpolate(values, (height, width), mode="bilinear") for values in maps)
    return ((gain * image + offset)[0].permute(1, 2, 0).clamp(0, 1) * 255).round().byte()


def main(workspace: str, steps: str, seeds: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(workspace), Path(scratch))
        dehazer = Dehazer.load(bench.workspace / PATHS["model"], "cpu")
        export(dehazer, bench.scratch / "model.onnx")
        session = session_of(bench.scratch / "model.onnx")
        forms: dict[str, Callable[[Tensor], Tensor]] = {
            "plain": lambda hazy: plainly(dehazer, hazy),
            "Dehazer": dehazer,
            "ONNX": lambda hazy: torch.from_numpy(session.run(None, {"hazy": hazy.numpy()})[0]),
        }
        print("inference:", ", ".join(f"{name} {bench.psnr(form, 'test'):.3f} dB" for name, form in forms.items()))

        def trained(*settings: str) -> float:
            params = bench.params(*lengths(int(steps), 1), *settings)
            latents = bench.latents(params, bench.samples())
            return bench.psnr(bench.dehazer(params, latents, bench.stage1(params, latents)), "test")

        gains = []
        for seed in range(int(seeds)):
            fast, plain = (trained(f"train_stage1.seed={seed}", *settings) for settings in TRAININGS)
            print(f"training, seed {seed}: {fast:.3f} dB, and {plain:.3f} dB in eager fp32", flush=True)
            gains.append(fast - plain)
        print(f"training: {fmean(gains):+.3f} dB, with a standard error of {stdev(gains) / len(gains) ** 0.5:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
