"""What the report shows of a model at work. Every picture is an 8-bit (H, W, 3) tensor."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from matplotlib import colormaps
from torch import Tensor
from torch.nn import functional as F

from emb3dm.bridge.sampler import sample
from emb3dm.config.schema import PseudoLabel
from emb3dm.data.pixels import from_batch, to_batch
from emb3dm.data.samples import Sample
from emb3dm.nn.predictor import Direction
from emb3dm.restore.dehazer import Dehazer

STRIP_STEPS = 5
PSEUDO_SAMPLES_PER_SIDE = 3


def shrunk(image: Tensor, side: int) -> Tensor:
    scale = min(side / max(image.shape[:2]), 1)
    return from_batch(to_batch(image, (max(round(image.shape[0] * scale), 1), max(round(image.shape[1] * scale), 1))))


def pseudo_labels(
    stage1: Dehazer, config: PseudoLabel, training: Sequence[Sample], data: Path
) -> Iterator[tuple[str, str, Tensor, Tensor]]:
    """The side, name and pixels of a few of the photos that were labelled, and each one's label."""
    teacher = stage1.changed(**config.model_dump(exclude={"sources"}), brighten=False)
    unpaired = [each for each in training if each.split == "unpaired"]
    sources = unpaired or [each for each in training if each.split == "paired"]
    for side in ("clear", "hazy") if config.sources == "both" else (config.sources,):
        photos = list({getattr(each, side): each.only(side) for each in sources if getattr(each, side)}.items())
        for name, photo in photos[:: max(len(photos) // PSEUDO_SAMPLES_PER_SIDE, 1)][:PSEUDO_SAMPLES_PER_SIDE]:
            [known] = photo.read(data)
            yield side, name, known, teacher.translate(known, "haze" if side == "clear" else "dehaze", config.steps)


@torch.no_grad()
def bridge_strip(dehazer: Dehazer, photo: Tensor, direction: Direction) -> list[tuple[int, Tensor, Tensor]]:
    """Each timestep of a short stochastic walk, with its decoded state and the picture predicted from it."""
    source, predict, frames = dehazer.encode(photo), dehazer.predictor(direction), []
    decoder = dehazer.changed(detail_transfer=False)

    def watched(state: Tensor, end: Tensor, step: int) -> Tensor:
        start = predict(state, end, step)
        frames.append((step, decoder.render(photo, source, state), dehazer.render(photo, source, start)))
        return start

    result = sample(dehazer.bridge, watched, source, min(STRIP_STEPS, dehazer.bridge.timesteps), seed=0)
    return [*frames, (0, decoder.render(photo, source, result), frames[-1][2])]


@torch.no_grad()
def branch_maps(dehazer: Dehazer, hazy: Tensor, kernels: dict[str, Tensor]) -> dict[str, Tensor]:
    """The strength, over all channels, of each branch's response in the first RDC block, and of their sum."""
    source, inputs = dehazer.encode(hazy), []
    network = dehazer.model.predictor("dehaze")
    with network.unet.first_difference().register_forward_pre_hook(lambda _, given: inputs.append(given[0])):
        network.towards("dehaze")(source, source, dehazer.bridge.timesteps)
    # The zero padding of the layer before would make the picture's frame the strongest edge in it.
    inner = inputs[0][..., 1:-1, 1:-1] if min(source.shape[2:]) > 2 else inputs[0]
    features, maps = F.pad(inner.cpu(), (1, 1, 1, 1), mode="replicate"), {}
    for name, kernel in (kernels | {"sum": torch.stack(list(kernels.values())).sum(0)}).items():
        strength = F.conv2d(features, kernel)[0].norm(dim=0)
        scaled = (strength - strength.min()) / (strength.max() - strength.min() + 1e-12)
        maps[name] = torch.from_numpy(colormaps["viridis"](scaled.numpy(), bytes=True)[..., :3].copy())
    return maps
