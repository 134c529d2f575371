"""`Dehazer` and the ONNX file, beside the machine's limit, a peer and the `paper` preset."""

from collections.abc import Callable
from functools import partial
from math import prod
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from peers import Peer
from PIL import Image
from timing import milliseconds

from emb3dm import Dehazer
from emb3dm.config.params import preset
from emb3dm.device import mixed_precision, place
from emb3dm.grid import window_starts
from emb3dm.nn.predictor import Predictor
from emb3dm.restore.export import export

SIZES = [(620, 460), (1920, 1080), (3840, 2160), (4000, 3000), (8660, 5773)]
PEER_SIZES = SIZES[:2]
PAPER_FACTOR, PAPER_CHANNELS, PAPER_WINDOWS = 4, 3, 4
CPU = torch.device("cpu")


def session_of(file: Path) -> onnxruntime.InferenceSession:
    """Its threads must sleep when idle, or they would slow whatever is timed next."""
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(file, options)


def peer_forms(peer: Peer, pixels: np.ndarray, file: Path) -> dict[str, Callable[[], object]]:
    """The network alone, on floats: it is not charged for converting 8-bit pixels."""
    batch, compiled = torch.from_numpy(pixels)[None].permute(0, 3, 1, 2) / 255, torch.compile(peer, dynamic=False)
    torch.onnx.export(peer, (batch,), file, input_names=["hazy"], verbose=False)
    return {
        "eager": partial(peer, batch),
        "compiled, bf16 where the CPU has it": partial(mixed_precision(CPU)(compiled), batch),
        "ONNX Runtime": partial(session_of(file).run, None, {"hazy": batch.contiguous().numpy()}),
    }


def paper_milliseconds() -> dict[tuple[int, int], float]:
    """Extrapolated from a few steps on a few windows, and without the codec's time."""
    paper = preset("paper")
    side, stride, steps = int(paper.restore.window or 0), paper.restore.stride, paper.bridge.timesteps
    predict = place(Predictor(paper.network, PAPER_CHANNELS, steps, False, folded=True), CPU).towards("dehaze")
    windows = torch.rand(PAPER_WINDOWS, PAPER_CHANNELS, side, side)
    each = milliseconds({"step": partial(predict, windows, windows, steps)}, 2)["step"] / PAPER_WINDOWS
    counts = {size: prod(len(window_starts(n // PAPER_FACTOR, side, stride)) for n in size) for size in PEER_SIZES}
    return {size: each * count * paper.restore.steps for size, count in counts.items()}


@torch.no_grad()
def report(model: Path, photo: Image.Image, peer_name: str | None, scratch: Path) -> None:
    dehazer, paper = Dehazer.load(model, CPU), paper_milliseconds()
    export(dehazer, scratch / "model.onnx")
    session = session_of(scratch / "model.onnx")
    peer = place(Peer(peer_name), CPU).eval() if peer_name else None
    for size in SIZES:
        pixels = np.array(photo.resize(size))
        ours: dict[str, Callable[[], object]] = {
            "dehaze": partial(dehazer, pixels),
            "haze": partial(dehazer.haze, pixels),
            "ONNX": partial(session.run, None, {"hazy": pixels}),
            "one copy": pixels.copy,
        }
        theirs = peer_forms(peer, pixels, scratch / "peer.onnx") if peer and size in PEER_SIZES else {}
        times = milliseconds(ours | theirs, repeats=3)
        apart = np.abs(session.run(None, {"hazy": pixels})[0].astype(np.int16) - dehazer(pixels)).max()
        shown = ", ".join(f"{name} {times[name]:.2f} ms" for name in ours)
        print(f"{size[0]}x{size[1]}: {shown}; {times['dehaze'] / times['one copy']:.0f}x the copy; ", end="")
        print(f"ONNX is within {apart} grey levels", flush=True)
        if size in PEER_SIZES:
            others = {name: times[name] for name in theirs} | {"the paper preset, extrapolated": paper[size]}
            for name, value in others.items():
                print(f"  {name}: {value:,.0f} ms, {value / times['dehaze']:,.0f}x ours", flush=True)
