"""Taking a picture as an array, a PIL image, a `Photo` or a tensor, and giving the same kind back."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from emb3dm.data.photo import Photo
from emb3dm.errors import UserError

Picture = TypeVar("Picture", np.ndarray, Image.Image, Photo, Tensor)


def transform(picture: Picture, function: Callable[[Sequence[Tensor]], list[Tensor]]) -> Picture:  # noqa: UP047
    """Apply `function`, which maps (H, W, 3) tensors of one size to others."""
    if isinstance(picture, Photo):
        return replace(picture, pixels=transform_pixels(picture.pixels, function))
    if isinstance(picture, Image.Image):
        return transform(Photo.from_pil(picture), function).to_pil()
    if isinstance(picture, np.ndarray):
        if picture.ndim == 2 or (picture.ndim == 3 and 1 <= picture.shape[2] <= 4):
            return transform(Photo.from_array(picture), function).to_array().reshape(picture.shape)
        return transform(torch.from_numpy(picture.copy()), function).numpy()
    if not isinstance(picture, Tensor):
        raise TypeError(f"expected an array, a PIL image, a Photo or a tensor, not {type(picture).__name__}")
    if picture.ndim in (3, 4) and picture.shape[-3] == 3:
        if picture.shape[-1] == 3:
            raise UserError("a 3xNx3 tensor may have its channels first or last: give it as an HxWx3 array")
        return transform_pixels(picture.movedim(-3, -1).contiguous(), function).movedim(-1, -3)
    return transform_pixels(picture, function)


def transform_pixels(pixels: Tensor, function: Callable[[Sequence[Tensor]], list[Tensor]]) -> Tensor:
    """For an (H, W, 3) image, or a batch of them."""
    pixels = pixels.detach()
    if pixels.ndim not in (3, 4) or pixels.shape[-1] != 3 or not pixels.numel():
        raise UserError(f"expected an RGB image of shape HxWx3, not {'x'.join(map(str, pixels.shape))}")
    if pixels.is_floating_point():
        low, high = map(float, pixels.aminmax())
        if not -1e-3 <= low <= high <= 1 + 1e-3:
            raise UserError(f"floating-point pixels must lie in [0, 1]; these span [{low:g}, {high:g}]")
    elif pixels.dtype not in (torch.uint8, torch.uint16):
        raise UserError(f"pixels must be uint8, uint16 or floating-point, not {pixels.dtype}")
    return torch.stack(function(pixels.unbind())) if pixels.ndim == 4 else function([pixels])[0]
