"""Images in memory: (H, W, 3) tensors, either unsigned integers or floats in [0, 1]."""

import torch
from torch import Tensor
from torch.nn import functional as F


def white(dtype: torch.dtype) -> float:
    return 1.0 if dtype.is_floating_point else float(torch.iinfo(dtype).max)


def to_batch(image: Tensor, shape: tuple[int, int] | None = None) -> Tensor:
    """A (1, 3, H, W) float batch in [0, 1], resized to `shape` with antialiasing."""
    batch = image[None].permute(0, 3, 1, 2)
    if shape is not None and shape != image.shape[:2]:
        if image.dtype == torch.uint16:  # as floats, a large photo would take twice its own memory again
            return to_batch(image.contiguous().view(torch.uint8)[..., 1::2].contiguous(), shape)
        # 8-bit pixels have a vectorised resize on the CPU, many times faster than floats.
        direct = image.dtype == torch.uint8 and image.is_cpu
        batch = F.interpolate(batch if direct else batch.float(), shape, mode="bilinear", antialias=True)
    return batch.to(torch.float32, copy=True).div_(white(image.dtype))


def from_batch(batch: Tensor, dtype: torch.dtype = torch.uint8) -> Tensor:
    """The (H, W, 3) image in a batch of one, clamped and rounded."""
    image = batch[0].permute(1, 2, 0).clamp(0, 1).mul_(white(dtype))
    return (image if dtype.is_floating_point else image.round_()).to(dtype).contiguous()
