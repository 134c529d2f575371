"""Running an autoencoder's half over a large image, in overlapping tiles that fade into each other."""

from collections.abc import Callable
from itertools import product

import torch
from torch import Tensor

from emb3dm.grid import window_starts


def _weights(span: slice, whole: int, overlap: int, like: Tensor) -> Tensor:
    """Near zero in the outer quarter of the overlap, where a tile's padding shows, and then rising to 1.

    A tile does not fade at the image's own edge, or one that starts just inside it would cut in at once.
    """
    first = span.start if span.start else -overlap
    last = span.stop if span.stop < whole else whole + overlap
    position = torch.arange(whole, device=like.device)[span] + 0.5
    return (2 * torch.minimum(position - first, last - position) / overlap - 0.5).clamp(1e-4, 1)


def tiled(function: Callable[[Tensor], Tensor], values: Tensor, side: int, unit_in: int, unit_out: int) -> Tensor:
    """`function` of (B, C, H, W) `values`, in tiles of `side` latents.

    A latent's side is `unit_in` values on the way in, and `unit_out` on the way out.
    """
    sizes, overlap = [size // unit_in for size in values.shape[2:]], side // 4
    weight, total = values.new_zeros([size * unit_out for size in sizes]), None
    for top, left in product(*(window_starts(size, side, side - overlap) for size in sizes)):
        given, made = (
            (..., slice(top * unit, (top + side) * unit), slice(left * unit, (left + side) * unit))
            for unit in (unit_in, unit_out)
        )
        part = function(values[given])
        total = values.new_zeros(*part.shape[:2], *weight.shape) if total is None else total
        spans = zip(made[1:], weight.shape, strict=True)
        blend = torch.outer(*(_weights(span, whole, overlap * unit_out, part) for span, whole in spans))
        total[made] += part * blend
        weight[made] += blend
    assert total is not None
    return total.div_(weight)
