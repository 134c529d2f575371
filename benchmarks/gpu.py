"""Inference and training on this machine's best device. It needs the base install alone.

python benchmarks/gpu.py [PEER] [--preset NAME]
"""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import torch
import training_speed
import typer
from peers import Peer
from timing import milliseconds

from emb3dm import Dehazer
from emb3dm.codecs.catalog import new_codec
from emb3dm.config.schema import Params
from emb3dm.device import best_device, mixed_precision, place
from emb3dm.nn.exposure import Exposure
from emb3dm.nn.predictor import Predictor
from emb3dm.restore.model import Model

BATCH = 8


def main(peer: Annotated[str | None, typer.Argument()] = None, preset: str = "paper") -> None:
    """`preset` is the one whose training is timed. Weights are untrained, which takes the same time."""
    device, fast = best_device(), Params()
    print(torch.cuda.get_device_name(device) if device.type == "cuda" else f"no CUDA card: timing {device}")
    codec = new_codec(fast.codec)
    network = Predictor(fast.network, codec.channels, fast.bridge.timesteps, False, folded=True, has_extremes=True)
    network.exposure = Exposure([0.7] * 3, [0.9] * 3)
    dehazer = Dehazer(Model(codec, fast.bridge, fast.restore, network), device)
    photos = torch.randint(256, (BATCH, 1080, 1920, 3), dtype=torch.uint8, device=device)
    works: dict[str, Callable[[], object]] = {"one": partial(dehazer, photos[0]), "batch": partial(dehazer, photos)}
    if peer:
        eager, planes = place(Peer(peer), device).eval(), photos[:1].permute(0, 3, 1, 2) / 255
        forms = {"peer, eager": eager, "peer, compiled": torch.compile(eager)}
        works |= {name: partial(mixed_precision(device)(form), planes) for name, form in forms.items()}
    with torch.no_grad():
        times = milliseconds(works)
    print(f"1080p: {times['one']:.1f} ms alone, {times['batch'] / BATCH:.1f} ms in a batch of {BATCH}")
    for name in times.keys() - {"one", "batch"}:
        print(f"{name}: {times[name]:.1f} ms, {times[name] / times['one']:.1f}x ours")
    training_speed.report_preset(preset)


if __name__ == "__main__":
    typer.run(main)
