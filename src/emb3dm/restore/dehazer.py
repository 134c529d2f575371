"""Dehazing and hazing photos of any size: encode, walk the bridge, and return to pixels."""

import copy
import os
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F

from emb3dm.bridge.process import BrownianBridge
from emb3dm.bridge.sampler import Predict, sample
from emb3dm.bridge.windows import windowed
from emb3dm.data.pixels import from_batch, to_batch
from emb3dm.device import best_device, place, reuse_freed_memory
from emb3dm.errors import UserError
from emb3dm.locate import model_folder
from emb3dm.nn.predictor import Direction
from emb3dm.restore.detail import apply_maps, fit_maps
from emb3dm.restore.kinds import Picture, transform
from emb3dm.restore.model import Model

WORKERS = 3
"""Threads that share one `Dehazer` over many files, so that decoding, the model and encoding overlap."""


class Dehazer:
    """`Dehazer.load(MODEL)(hazy)` returns the clear picture, of the same kind and size.

    A picture is an HxWx3 array, a PIL image, or a tensor (3xHxW, HxWx3, or a batch of either).
    Pixels are uint8, uint16, or floats in [0, 1].
    """

    def __init__(self, model: Model, device: str | torch.device | None = None) -> None:
        reuse_freed_memory()
        self.device = torch.device(device) if device else best_device()
        self.model = place(model, self.device).eval()
        self.bridge = BrownianBridge(model.bridge.timesteps, model.bridge.variance_factor)

    @classmethod
    def load(cls, model: str | os.PathLike[str], device: str | torch.device | None = None) -> Self:
        """`model` is a model folder, or an MLflow URI such as `models:/emb3dm@champion`."""
        with model_folder(os.fspath(model)) as folder:
            return cls(Model.load(folder), device)

    def __call__(self, hazy: Picture, steps: int | None = None) -> Picture:
        return transform(hazy, lambda pixels: self.translate(pixels, "dehaze", steps))

    def haze(self, clear: Picture, seed: int = 0, steps: int | None = None) -> Picture:
        """Add haze of the kind that the model was trained on. Each seed gives another draw."""
        return transform(clear, lambda pixels: self.translate(pixels, "haze", steps, seed))

    def check_steps(self, steps: int | None) -> None:
        if steps is not None and not 1 <= steps <= self.bridge.timesteps:
            raise UserError(f"steps must be between 1 and {self.bridge.timesteps}, not {steps}")

    @torch.no_grad()
    def translate(
        self, pixels: Tensor, direction: Direction, steps: int | None = None, seed: int | None = None
    ) -> Tensor:
        """Dehaze or haze one (H, W, 3) image."""
        self.check_steps(steps)
        source = self.encode(pixels)
        return self.render(pixels, source, self.cross(source, direction, steps, seed))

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
        return sample(self.bridge, self.predictor(direction), end, steps, seed)

    def encode(self, pixels: Tensor) -> Tensor:
        codec = self.model.codec
        working = to_batch(pixels, codec.working_shape(pixels.shape[0], pixels.shape[1]))
        return codec.encode(codec.pad(working.to(self.device)))

    def render(self, pixels: Tensor, source: Tensor, result: Tensor) -> Tensor:
        """The full-size picture for latent `result`, given the `pixels` whose latent is `source`."""
        codec, settings = self.model.codec, self.model.restore
        height, width, _ = pixels.shape
        # What the latents cover, in the photo's pixels: all of it if resized, more if padded.
        padded = source.shape[2] * codec.factor, source.shape[3] * codec.factor
        extent = padded if codec.working_size is None else (height, width)
        if not settings.detail_transfer:
            decoded = F.interpolate(codec.decode(result), extent, mode="bicubic", antialias=True)
            return from_batch(decoded[..., :height, :width].to(pixels.device), pixels.dtype)
        return apply_maps(pixels, *self.maps(source, result), extent)

    def maps(self, source: Tensor, result: Tensor) -> tuple[Tensor, Tensor]:
        """Fitting from the decoded source rather than from the photo lets the codec's errors cancel."""
        codec, settings = self.model.codec, self.model.restore
        return fit_maps(codec.moments(source), codec.moments(result), settings.radius, settings.epsilon)
