"""What the U-Net is shown of a bridge's two states.

A latent's channels all rise and fall with brightness. Haze shows in the small differences between them, and in an
image's extremes, which a network with few training scenes is slow to find by itself.
"""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

SPREAD_FLOOR, LEVEL_FLOOR = 0.01, 0.03
SHARPNESSES = (300, 60, 15)
"""Stored models depend on these three."""
CELL_NOISE, IMAGE_NOISE, CELL_SCALE = 1e-4, 1e-3, 0.5
LOGARITHMS, EXTREMES = 6, 6 * len(SHARPNESSES)


def with_logarithms(statistics: Tensor) -> Tensor:
    """Haze multiplies a cell's contrast, and tells most in its darkest pixels."""
    spreads, darkest = statistics[:, 3:6], (statistics[:, 6:9] + 1) / 2
    logarithms = (spreads.clamp(min=0) + SPREAD_FLOOR).log(), (darkest.clamp(min=0) + LEVEL_FLOOR).log()
    return torch.cat([statistics, *logarithms], 1)


def extremes(statistics: Tensor) -> Tensor:
    """How dark, how bright and how sharp each image gets, (B, EXTREMES). These bound its haze and its airlight.

    They are soft minima, of which the least sharp pass over a few odd cells.
    """
    means, spreads, darkest, brightest = ((statistics.flatten(2) + 1) / 2).chunk(4, 1)
    lows = [darkest.amin(1), darkest.mean(1), means.amin(1)]
    measures = torch.stack([*lows, -brightest.amax(1), -means.amin(1), -2 * spreads.mean(1)], 1)
    least = measures.amin(2, keepdim=True)
    return torch.cat([least[..., 0] - (k * (least - measures)).exp().mean(2).log() / k for k in SHARPNESSES], 1)


class Whitening(nn.Module):
    """Decorrelates the last axis, and gives it the spread `scale`. What varies less than `noise` stays smaller."""

    mean: Tensor
    matrix: Tensor

    def __init__(self, size: int, noise: float, scale: float = 1.0) -> None:
        super().__init__()
        self.noise, self.scale = noise, scale
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("matrix", torch.eye(size))

    def fit(self, batches: Iterable[Tensor]) -> None:
        count, total, products = 0, self.mean.double() * 0, self.matrix.double() * 0
        for batch in batches:
            rows = batch.flatten(0, -2).double()
            count, total, products = count + len(rows), total + rows.sum(0), products + rows.T @ rows
        mean = total / count
        variances, axes = torch.linalg.eigh(products / count - mean.outer(mean))
        self.mean.copy_(mean)
        self.matrix.copy_(self.scale * axes * (variances + self.noise).rsqrt() @ axes.T)

    def forward(self, values: Tensor) -> Tensor:
        with torch.autocast(values.device.type, enabled=False):  # bf16 would round the small differences away
            return (values - self.mean) @ self.matrix


class Reader(nn.Module):
    """The state that is nearer its start, whitened, and the other as its difference from that.

    With `has_extremes`, latents are the pooling codec's four statistics, and logarithms and `extremes` are shown too.
    """

    def __init__(self, channels: int, has_extremes: bool, embedding: int) -> None:
        super().__init__()
        self.has_extremes, self.outputs = has_extremes, 2 * channels + LOGARITHMS * has_extremes
        self.cells = Whitening(self.outputs - channels, CELL_NOISE, CELL_SCALE)
        if has_extremes:
            self.images = Whitening(EXTREMES, IMAGE_NOISE)
            self.embed = nn.Sequential(nn.Linear(EXTREMES, embedding), nn.SiLU(), nn.Linear(embedding, embedding))

    def _cells(self, latents: Tensor) -> Tensor:
        return (with_logarithms(latents) if self.has_extremes else latents).movedim(1, -1)

    def fit(self, pairs: Callable[[], Iterable[Tensor]]) -> None:
        """Each call of `pairs` walks them afresh, since they may not fit in memory together."""
        self.cells.fit(map(self._cells, pairs()))
        if self.has_extremes:
            self.images.fit(map(extremes, pairs()))

    def forward(self, states: Tensor, steps: Tensor) -> tuple[Tensor, Tensor | float]:
        """The U-Net's features, and what to add to its embedding of the timesteps."""
        first, second = states.unbind(1)
        known = torch.where((steps[:, 0] < steps[:, 1])[:, None, None, None], first, second)
        features = torch.cat([first - second, self.cells(self._cells(known)).movedim(-1, 1)], 1)
        return features, self.embed(self.images(extremes(known))) if self.has_extremes else 0.0
