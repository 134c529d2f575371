"""The baseline: the dark channel prior (He, Sun and Tang, 2009), refined by a guided filter."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from emb3dm.data.pixels import from_batch, to_batch

PATCH, KEPT_HAZE, LEAST_TRANSMISSION = 15, 0.05, 0.1
GUIDE_WINDOW, GUIDE_EPSILON = 81, 1e-3


def _blur(values: np.ndarray) -> np.ndarray:
    return np.asarray(ndimage.uniform_filter(values, GUIDE_WINDOW))


def dehaze(image: Tensor) -> Tensor:
    """(H, W, 3) in, 8-bit (H, W, 3) out."""
    hazy = to_batch(image)[0].contiguous().numpy()
    dark = ndimage.minimum_filter(hazy.min(0), PATCH)
    haziest = dark >= np.quantile(dark, 0.999)
    airlight = np.maximum(hazy[:, haziest].mean(1), 1e-3)[:, None, None]
    coarse = 1 - (1 - KEPT_HAZE) * ndimage.minimum_filter((hazy / airlight).min(0), PATCH)

    guide = hazy.mean(0)
    guide_mean, coarse_mean = _blur(guide), _blur(coarse)
    gain = (_blur(guide * coarse) - guide_mean * coarse_mean) / (_blur(guide**2) - guide_mean**2 + GUIDE_EPSILON)
    transmission = _blur(gain) * guide + _blur(coarse_mean - gain * guide_mean)

    clear = (hazy - airlight) / np.maximum(transmission, LEAST_TRANSMISSION) + airlight
    return from_batch(torch.from_numpy(clear)[None])
