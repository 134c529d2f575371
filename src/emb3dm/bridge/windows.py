"""The sliding window: overlapping predictions, averaged at every step on one shared state."""

from itertools import product

import torch
from torch import Tensor

from emb3dm.bridge.sampler import Predict
from emb3dm.grid import window_starts

WINDOWS_PER_CALL = 16


def windowed(predict: Predict, window: int | None, stride: int) -> Predict:
    """Make `predict` see squares of `window` latents. None leaves it the whole image."""
    if window is None:
        return predict

    def predict_in_windows(state: Tensor, end: Tensor, step: int) -> Tensor:
        corners = product(*(window_starts(side, window, stride) for side in end.shape[-2:]))
        boxes = [(..., slice(top, top + window), slice(left, left + window)) for top, left in corners]
        total, count = torch.zeros_like(end), end.new_zeros(end.shape[-2:])
        per_call = max(WINDOWS_PER_CALL // len(end), 1)
        for first in range(0, len(boxes), per_call):
            group = boxes[first : first + per_call]
            states, ends = (torch.cat([whole[box] for box in group]) for whole in (state, end))
            for box, part in zip(group, predict(states, ends, step).split(len(end)), strict=True):
                total[box] += part
                count[box] += 1
        return total / count

    return predict_in_windows
