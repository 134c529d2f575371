"""Time and peak memory as photos and data sets grow.

python benchmarks/scale.py photos MODEL
python benchmarks/scale.py tiles VQGAN_MODEL
python benchmarks/scale.py data [IMAGES ...]
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from emb3dm import write_photo
from emb3dm.config.params import preset, to_yaml
from emb3dm.data.photo import Photo
from emb3dm.files import write_json

STAGES = ("ingest", "split", "codec", "cache_latents")

# Linux would count this process's own peak as its child's, so a small one starts the command.
METER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6)"""


def measured(folder: Path, *words: object) -> tuple[float, float]:
    """Seconds and gigabytes."""
    start, command = time.perf_counter(), [sys.executable, "-c", METER, "emb3dm", *map(str, words)]
    printed = subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout
    return time.perf_counter() - start, float(printed)


def scene(seed: int, size: tuple[int, int]) -> np.ndarray:
    coarse = np.random.default_rng(seed).integers(0, 200, (18, 24, 3), np.uint8)
    return np.array(Image.fromarray(coarse).resize(size))


def photos(folder: Path, model: str) -> None:
    cases = [("jpg", 8, width, 1) for width in (2165, 4330, 8660)] + [("jpg", 8, 8660, 4)]
    cases += [(*kind, 8660, 1) for kind in (("png", 16), ("tif", 16), ("heic", 10), ("avif", 8), ("avif", 10))]
    for number, (extension, bits, width, copies) in enumerate(cases):
        pixels = scene(0, (width, width * 2 // 3))
        for copy in range(copies):
            values = pixels * np.uint16(257) if bits > 8 else pixels
            write_photo(folder / str(number) / f"{copy}.{extension}", Photo.from_array(values))
        seconds, memory = measured(folder, "dehaze", number, "--model", Path(model).resolve(), "--out", f"out{number}")
        kind = f"{pixels.size / 3e6:.1f} MP, {bits}-bit {extension}"
        print(f"{copies} x {kind}: {seconds:.1f} s, {memory:.2f} GB", flush=True)


def tiles(folder: Path, model: str) -> None:
    """The model with no working size, so that its codec meets every pixel."""
    config = shutil.copytree(model, folder / "model") / "config.json"
    design = json.loads(config.read_bytes())
    design["codec"]["working_size"] = None
    design["restore"] |= {"window": 64, "stride": 48}
    write_json(config, design)
    for width in (4330, 8660):
        write_photo(folder / f"{width}.jpg", Photo.from_array(pixels := scene(0, (width, width * 2 // 3))))
        seconds, memory = measured(folder, "dehaze", f"{width}.jpg", "--model", "model", "--out", "out")
        print(f"{pixels.size / 3e6:.1f} MP in tiles: {seconds:.1f} s, {memory:.2f} GB", flush=True)


def data(folder: Path, *counts: str) -> None:
    for count in map(int, counts or (2000, 20000)):
        workspace = folder / str(count)
        for seed in range(count // 2):
            clear = scene(seed, (320, 240))
            for side, pixels in (("clear", clear), ("hazy", clear // 2 + 110)):
                write_photo(workspace / "data" / side / f"{seed}.jpg", Photo.from_array(pixels))
        (workspace / "params.yaml").write_text(to_yaml(preset("fast")))
        results = {name: measured(workspace, "stage", name) for name in STAGES}
        shown = ", ".join(f"{name} {seconds:.0f} s and {memory:.2f} GB" for name, (seconds, memory) in results.items())
        print(f"{count} images: {sum(seconds for seconds, _ in results.values()):.0f} s; {shown}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"photos": photos, "tiles": tiles, "data": data}[sys.argv[1]](Path(scratch), *sys.argv[2:])  # type: ignore[operator]
