"""The Gaussian laws of a Brownian bridge from `start` (at m = 0) to `end` (at m = 1)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor


class Gaussian(NamedTuple):
    """Independent normal values with one shared variance."""

    mean: Tensor
    variance: float

    def sample(self, noise: Tensor) -> Tensor:
        return self.mean + math.sqrt(self.variance) * noise


@dataclass(frozen=True)
class BrownianBridge:
    """A bridge of T = `timesteps` steps with variance factor s; step t lies at m = t / T."""

    timesteps: int = 1000
    variance_factor: float = 1.0

    def mean(self, start: Tensor, end: Tensor, step: Tensor | int) -> Tensor:
        """(1 - m) start + m end. A tensor of steps broadcasts against the two."""
        return torch.lerp(start, end, step / self.timesteps)

    def variance(self, step: int) -> float:
        """2s m (1 - m), which is zero at both ends."""
        position = step / self.timesteps
        return 2 * self.variance_factor * position * (1 - position)

    def marginal(self, start: Tensor, end: Tensor, step: int) -> Gaussian:
        """q(z_m | start, end), the paper's Eq. 9."""
        return Gaussian(self.mean(start, end, step), self.variance(step))

    def transition(self, state: Tensor, end: Tensor, earlier: int, later: int) -> Gaussian:
        """Forward from n to m > n, which is a shorter bridge from z_n to `end` (Eq. 10 and 11).

        q(z_m | z_n, end) = N(z_n + r (end - z_n), 2s r (1 - m)), with r = (m - n) / (1 - n).
        """
        share = (later - earlier) / (self.timesteps - earlier)
        variance = 2 * self.variance_factor * share * (1 - later / self.timesteps)
        return Gaussian(state.lerp(end, share), variance)

    def posterior(self, state: Tensor, start: Tensor, later: int, earlier: int) -> Gaussian:
        """Backward from m to n < m, exact for any step length (it replaces Eq. 16 and 17).

        q(z_n | z_m, start) = N((n/m) z_m + (1 - n/m) start, 2s n (m - n) / m).
        """
        share = earlier / later
        variance = 2 * self.variance_factor * share * (later - earlier) / self.timesteps
        return Gaussian(start.lerp(state, share), variance)
