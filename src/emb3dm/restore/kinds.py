"""Taking a picture as an array, a PIL image or a tensor, and giving the same kind back."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from emb3dm.data.images import Photo
from emb3dm.errors import UserError

Picture = TypeVar("Picture", np.ndarray, Image.Image, Tensor)


def transform(picture: Picture, function: Callable[[Tensor], Tensor]) -> Picture:
    """Apply `function`, which maps one (H, W, 3) tensor to another."""
    if isinstance(picture, Image.Image):
        photo = Photo.from_pil(picture)
        return replace(photo, pixels=function(photo.pixels)).to_pil()
    if isinstance(picture, np.ndarray):
        return function(_checked(torch.from_numpy(np.require(picture, requirements=["C", "W"])))).numpy()
    if not isinstance(picture, Tensor):
        raise TypeError(f"expected an array, a PIL image or a tensor, not {type(picture).__name__}")
    if picture.ndim == 4:
        return torch.stack([transform(one, function) for one in picture])
    if picture.ndim == 3 and len(picture) == 3:
        return function(_checked(picture.permute(1, 2, 0).contiguous())).permute(2, 0, 1)
    return function(_checked(picture))


def _checked(pixels: Tensor) -> Tensor:
    if pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.numel():
        raise UserError(f"expected an RGB image of shape HxWx3, not {'x'.join(map(str, pixels.shape))}")
    if pixels.is_floating_point():
        low, high = map(float, pixels.detach().aminmax())
        if not -1e-3 <= low <= high <= 1 + 1e-3:
            raise UserError(f"floating-point pixels must lie in [0, 1]; these span [{low:g}, {high:g}]")
    elif pixels.dtype not in (torch.uint8, torch.uint16):
        raise UserError(f"pixels must be uint8, uint16 or floating-point, not {pixels.dtype}")
    return pixels.detach()
