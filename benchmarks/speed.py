"""Dehazing time in Python, in ONNX Runtime and on the command line, beside a peer's.

python benchmarks/speed.py MODEL PHOTO [PEER]
"""

import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import onnxruntime
import torch
from peers import Peer
from PIL import Image

from emb3dm import Dehazer
from emb3dm.device import place
from emb3dm.restore.export import export

SIZES = [(620, 460), (1920, 1080), (3840, 2160), (4000, 3000)]
PEER_SIZES, FOLDER = SIZES[:2], 100


def milliseconds(work: Callable[[], object], repeats: int = 9) -> float:
    work()
    return 1000 * median(timeit.repeat(work, number=1, repeat=repeats))


@torch.inference_mode()
def peer_times(peer: Peer, pixels: np.ndarray, file: Path) -> dict[str, float]:
    """The network alone, on floats: it is not charged for converting 8-bit pixels."""
    batch = torch.from_numpy(pixels)[None].permute(0, 3, 1, 2) / 255
    torch.onnx.export(peer, (batch,), file, input_names=["hazy"], verbose=False)
    session, planes = onnxruntime.InferenceSession(file), batch.contiguous().numpy()
    return {
        "peer, eager": milliseconds(partial(peer, batch), 3),
        "peer, ONNX": milliseconds(partial(session.run, None, {"hazy": planes}), 3),
    }


def command_line(model: str, photo: Image.Image, scratch: Path) -> None:
    (scratch / "in").mkdir()
    photo.resize(SIZES[0]).save(scratch / "small.jpg", quality=92)
    for number in range(FOLDER):
        photo.resize(SIZES[1]).save(scratch / "in" / f"{number}.jpg", quality=92)
    dehaze = ["emb3dm", "dehaze", "--model", model, "--out", f"{scratch}/out", "--overwrite"]
    for name, command in {
        "import torch": [sys.executable, "-c", "import torch"],
        "emb3dm --help": ["emb3dm", "--help"],
        "one small photo": [*dehaze, f"{scratch}/small.jpg"],
        f"{FOLDER} 1080p JPEGs": [*dehaze, f"{scratch}/in"],
    }.items():
        print(f"{name}: {milliseconds(partial(subprocess.run, command, check=True, capture_output=True), 3):.0f} ms")


def main(model: str, photo: str, peer_name: str | None = None) -> None:
    dehazer, image = Dehazer.load(model, "cpu"), Image.open(photo).convert("RGB")
    peer = place(Peer(peer_name), dehazer.device).eval() if peer_name else None
    with tempfile.TemporaryDirectory() as scratch:
        export(dehazer, file := Path(scratch, "model.onnx"))
        session = onnxruntime.InferenceSession(file)
        for size in SIZES:
            pixels = np.array(image.resize(size))
            times = {
                "dehaze": milliseconds(partial(dehazer, pixels)),
                "haze": milliseconds(partial(dehazer.haze, pixels)),
                "copy": milliseconds(pixels.copy),
                "ONNX": milliseconds(partial(session.run, None, {"hazy": pixels})),
            }
            if peer and size in PEER_SIZES:
                times |= peer_times(peer, pixels, Path(scratch, "peer.onnx"))
            apart = np.abs(session.run(None, {"hazy": pixels})[0].astype(int) - dehazer(pixels)).max()
            shown = "; ".join(f"{name} {value:.1f} ms" for name, value in times.items())
            print(f"{size[0]}x{size[1]}: {shown}; ONNX is within {apart} grey levels", flush=True)
        command_line(model, image, Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
