"""Dehazing and hazing photos of any size: encode, walk the bridge, and return to pixels."""

import copy
import os
from collections.abc import Sequence
from functools import partial
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F

from emb3dm.bridge.process import BrownianBridge
from emb3dm.bridge.sampler import Predict, sample, schedule
from emb3dm.bridge.windows import windowed
from emb3dm.data.pixels import from_batch, to_batch
from emb3dm.device import best_device, place, reuse_freed_memory
from emb3dm.locate import model_folder
from emb3dm.nn.predictor import Direction
from emb3dm.replay import Replayer
from emb3dm.restore.detail import apply_maps, fit_maps, sparing_shadows
from emb3dm.restore.kinds import Picture, transform
from emb3dm.restore.model import Model

GPU_BATCH = 32


class Dehazer:
    """`Dehazer.load(MODEL)(hazy)` returns the clear picture, of the same kind and size.

    A picture is an HxWx3 array, a PIL image, a `Photo`, or a tensor (3xHxW, HxWx3, or a batch of either).
    Pixels are uint8, uint16, or floats in [0, 1].
    """

    def __init__(self, model: Model, device: str | torch.device | None = None) -> None:
        reuse_freed_memory()
        self.device = torch.device(device) if device else best_device()
        self.model = place(model, self.device).eval()
        # On a CPU, one at a time is as fast, and gives the same bits in any batch.
        small_on_gpu = self.device.type == "cuda" and model.codec.working_size
        self.batch_size = GPU_BATCH if small_on_gpu else 1
        self.replay = Replayer() if small_on_gpu else None
        self.bridge = BrownianBridge(model.bridge.timesteps, model.bridge.variance_factor)

    @classmethod
    def load(cls, model: str | os.PathLike[str], device: str | torch.device | None = None) -> Self:
        """`model` is a model folder, or an MLflow URI such as `models:/emb3dm@champion`."""
        with model_folder(os.fspath(model)) as folder:
            return cls(Model.load(folder), device)

    def __call__(self, hazy: Picture, steps: int | None = None) -> Picture:
        return transform(hazy, lambda images: self.translate_many(images, "dehaze", steps))

    def haze(self, clear: Picture, seed: int = 0, steps: int | None = None) -> Picture:
        """Add haze of the kind that the model was trained on. With more than one step, each seed gives another draw."""
        return transform(clear, lambda images: self.translate_many(images, "haze", steps, seed))

    def check_steps(self, steps: int | None) -> None:
        if steps is not None:
            schedule(self.bridge.timesteps, steps)

    def translate(
        self, pixels: Tensor, direction: Direction, steps: int | None = None, seed: int | None = None
    ) -> Tensor:
        """Dehaze or haze one (H, W, 3) image."""
        return self.translate_many([pixels], direction, steps, seed)[0]

    @torch.no_grad()
    def translate_many(
        self, images: Sequence[Tensor], direction: Direction, steps: int | None = None, seed: int | None = None
    ) -> list[Tensor]:
        """Images of one size. Noise is drawn for each alone, so that none depends on its place in a batch."""
        self.check_steps(steps)
        results: list[Tensor] = []
        noisy = seed is not None or self.model.restore.stochastic
        size, changes = 1 if noisy else self.batch_size, partial(self._changes, direction, steps, seed)
        if self.replay and not noisy:
            changes = partial(self.replay, changes, (direction, steps, self.model.restore))
        with torch.autocast(self.device.type, enabled=False):  # a caller's bf16 would band the sky
            for first in range(0, len(images), size):
                # PyTorch has few kernels for uint16 off the CPU, and MPS has none for float64.
                moves = self.device.type == "cuda" and images[0].dtype != torch.uint16
                batch = [pixels.to(self.device) if moves else pixels for pixels in images[first : first + size]]
                results += map(self._applied, batch, changes(working=self._working(batch)).split(1))
        return [result.to(images[0].device) for result in results]

    def _changes(self, direction: Direction, steps: int | None, seed: int | None, working: Tensor) -> Tensor:
        """All the work that does not depend on the photos' own size, which is what a GPU replays."""
        source = self.model.codec.latents(working)
        result = self.cross(source, direction, steps, seed)
        return torch.cat(list(map(self._change, source.split(1), result.split(1))))

    def changed(self, **settings: object) -> "Dehazer":
        """The same networks, with other values in the `restore` section."""
        model = copy.copy(self.model)
        model.restore = model.restore.model_copy(update=settings)
        return Dehazer(model, self.device)

    def predictor(self, direction: Direction) -> Predict:
        settings = self.model.restore
        return windowed(self.model.predictor(direction).towards(direction), settings.window, settings.stride)

    def cross(self, end: Tensor, direction: Direction, steps: int | None = None, seed: int | None = None) -> Tensor:
        """The latent at the other end of the bridge."""
        settings = self.model.restore
        steps = steps or (settings.steps if direction == "dehaze" else settings.haze_steps)
        if seed is None and settings.stochastic:
            seed = settings.seed
        walk = partial(sample, self.bridge, self.predictor(direction), steps=steps, seed=seed)
        exposure = self.model.predictor(direction).exposure
        return exposure.brightened(walk, end) if exposure and settings.brighten and direction == "dehaze" else walk(end)

    def _working(self, images: Sequence[Tensor]) -> Tensor:
        shape = self.model.codec.working_shape(images[0].shape[0], images[0].shape[1])
        working = [to_batch(pixels, shape).to(self.device) for pixels in images]
        return torch.cat(working) if len(working) > 1 else working[0]

    def encode(self, pixels: Tensor) -> Tensor:
        return self.model.codec.latents(self._working([pixels]))

    def render(self, pixels: Tensor, source: Tensor, result: Tensor) -> Tensor:
        """The full-size picture for latent `result`, given the `pixels` whose latent is `source`."""
        return self._applied(pixels, self._change(source, result))

    def _change(self, source: Tensor, result: Tensor) -> Tensor:
        """The gain and the offset or, without detail transfer, the decoded picture."""
        if self.model.restore.detail_transfer:
            return torch.cat(self.maps(source, result), 1)
        return self.model.codec.images(result)

    def _applied(self, pixels: Tensor, change: Tensor) -> Tensor:
        codec, (height, width, _) = self.model.codec, pixels.shape
        # What the latents cover, in the photo's pixels: all of it if resized, more if padded.
        unit = 1 if codec.working_size else codec.factor
        extent = height + -height % unit, width + -width % unit
        if self.model.restore.detail_transfer:
            return apply_maps(pixels, change[:, :3], change[:, 3:], extent)
        if change.shape[2:] != extent:
            change = F.interpolate(change, extent, mode="bicubic", antialias=True)
        return from_batch(change[..., :height, :width].to(pixels.device), pixels.dtype)

    def maps(self, source: Tensor, result: Tensor) -> tuple[Tensor, Tensor]:
        """Fitting from the decoded source rather than from the photo lets the codec's errors cancel."""
        codec, settings = self.model.codec, self.model.restore
        before, after = (codec.moments(latents, settings.quantise) for latents in (source, result))
        return sparing_shadows(before, *fit_maps(before, after, settings.radius, settings.epsilon))
