"""Walking a bridge backwards, from its known end to its predicted start."""

import operator
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor

from emb3dm.bridge.process import BrownianBridge
from emb3dm.errors import UserError

Predict = Callable[[Tensor, Tensor, int], Tensor]
"""(state, end, timestep) -> the predicted start. All tensors are (B, C, H, W)."""


def schedule(timesteps: int, steps: int) -> list[int]:
    """`steps` + 1 evenly spaced timesteps, from T down to 0."""
    if not 1 <= steps <= timesteps:
        raise UserError(f"steps must be between 1 and {timesteps}, not {steps}")
    return [timesteps * left // steps for left in range(steps, -1, -1)]


def sample(bridge: BrownianBridge, predict: Predict, end: Tensor, steps: int, seed: int | None = None) -> Tensor:
    """Draw the bridge's start. With no `seed`, follow the posterior's mean instead.

    Noise is drawn on the CPU, so that a seed means the same on every device.
    """
    generator = None if seed is None else torch.Generator().manual_seed(operator.index(seed))
    state = end
    for later, earlier in pairwise(schedule(bridge.timesteps, steps)):
        posterior = bridge.posterior(state, predict(state, end, later), later, earlier)
        state = posterior.mean
        if generator is not None and earlier > 0:
            noise = torch.randn(end.shape, generator=generator, dtype=end.dtype)
            state = posterior.sample(noise.to(end.device))
    return state
