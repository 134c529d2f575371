"""Image quality metrics, all computed by pyiqa on 8-bit RGB at the original resolution."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from statistics import fmean
from typing import Any

import pyiqa
import torch
from pyiqa.archs.ssim_arch import ssim
from safetensors.torch import load_file
from torch import Tensor

from emb3dm.config.schema import Evaluate
from emb3dm.data.pixels import from_batch, to_batch
from emb3dm.device import best_device

Scores = dict[str, float]

WEIGHTS_FORMATS = {"niqe": ".mat", "musiq": ".safetensors"}
SSIM_WINDOW, PIXELS_PER_STRIP = 11, 2**19


def _no_reference_metric(name: str, weights: str | None, device: torch.device) -> Any:
    if weights is None:
        return pyiqa.create_metric(name, device=device)
    if name == "niqe":
        return pyiqa.create_metric(name, device=device, pretrained_model_path=weights)
    # pyiqa's own loader would unpickle the file.
    metric = pyiqa.create_metric(name, device=device, pretrained=False)
    state = load_file(weights)
    metric.net.load_state_dict({key.removeprefix("module."): value for key, value in state.items()})
    return metric


class Scorer:
    """A no-reference metric that cannot run is dropped, with its reason in `unavailable`."""

    def __init__(self, config: Evaluate) -> None:
        # pyiqa computes in float64, which MPS lacks.
        device = best_device() if torch.cuda.is_available() else torch.device("cpu")
        self.names = ["psnr", "ssim", *config.no_reference]
        self.psnr = pyiqa.create_metric("psnr", device=device)
        self.no_reference: dict[str, Any] = {}
        self.unavailable: dict[str, str] = {}
        for name in config.no_reference:
            try:
                with redirect_stdout(sys.stderr):
                    self.no_reference[name] = _no_reference_metric(name, getattr(config, f"{name}_weights"), device)
            except Exception as error:  # a download or a user's file can fail in any way
                self.unavailable[name] = (
                    f"its weights could not be loaded ({_first_line(error)}); "
                    f"name a local {WEIGHTS_FORMATS[name]} file in evaluate.{name}_weights "
                    f"(--{name}-weights for `emb3dm score`)"
                )

    def peak_ratio(self, image: Tensor, clear: Tensor) -> float:
        """PSNR alone, which is all that choosing between models needs."""
        return float(self.psnr(_eight_bit(image), _eight_bit(clear)))

    def __call__(self, image: Tensor, clear: Tensor | None = None) -> Scores:
        batch, scores = _eight_bit(image), {}
        if clear is not None:
            scores = {"psnr": self.peak_ratio(image, clear), "ssim": _ssim(batch, _eight_bit(clear))}
        for name, metric in list(self.no_reference.items()):
            try:
                score = metric(batch)
                if not score.isfinite():
                    raise ValueError(f"the score is {float(score)}")
                scores[name] = float(score)
            except (AssertionError, RuntimeError, ValueError) as error:
                size = f"{image.shape[1]}x{image.shape[0]}"
                self.unavailable[name] = f"it failed on a {size} image ({_first_line(error)})"
                del self.no_reference[name]
        return scores

    def mean(self, scores: Sequence[Scores]) -> dict[str, float | None]:
        """Averages over images; None for a metric that not every image has."""
        return {
            name: None if name in self.unavailable else fmean(each[name] for each in scores)
            for name in self.names
            if name in scores[0] or name in self.unavailable
        }


def _ssim(image: Tensor, clear: Tensor) -> float:
    """pyiqa's `ssimc`, called below its wrapper: that converts to float64, whose convolution is far slower.

    It takes 300 bytes a pixel, so a large photo goes in strips that overlap by the window's margin.
    """
    margin, rows = SSIM_WINDOW - 1, max(PIXELS_PER_STRIP // image.shape[3], SSIM_WINDOW)
    total, positions = 0.0, image.shape[2] - margin
    for top in range(0, positions, rows):
        strips = (255 * each[:, :, top : top + rows + margin].cpu() for each in (image, clear))
        total += float(ssim(*strips, data_range=255)) * min(rows, positions - top)
    return total / positions


def _eight_bit(image: Tensor) -> Tensor:
    return to_batch(image if image.dtype == torch.uint8 else from_batch(to_batch(image)))


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0]
