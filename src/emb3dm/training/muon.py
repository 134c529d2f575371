"""Muon (Jordan et al., 2024): momentum, with each weight matrix's update made nearly orthogonal."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

MOMENTUM = 0.95
QUINTIC, ITERATIONS = (3.4445, -4.775, 2.0315), 5
ADAM_RMS = 0.2
"""Updates are scaled to the size of AdamW's, so that the two share a learning rate."""


def orthogonalisers(matrices: Sequence[Tensor]) -> Tensor:
    """For each matrix, the left factor that brings its singular values near 1. All have the same number of rows.

    Newton and Schulz's X <- (a + b A + c A^2) X, with A = X X^T, runs here on the small square A
    alone, as one batch. PyTorch's own Muon takes no convolutions, and works in bf16.
    """
    gram = torch.stack([matrix @ matrix.T for matrix in matrices])
    size = gram.diagonal(dim1=1, dim2=2).sum(1)[:, None, None] + 1e-20
    identity, (a, b, c) = torch.eye(gram.shape[1], device=gram.device), QUINTIC
    gram, product = gram / size, identity * size.rsqrt()
    for iteration in range(ITERATIONS):
        factor = torch.baddbmm(a * identity + b * gram, gram, gram, alpha=c)
        product = factor @ product
        if iteration < ITERATIONS - 1:
            gram = factor @ gram @ factor
    return product


def as_matrix(weight: Tensor) -> Tensor:
    """A view with one row per output, and columns in memory order, which a weight and its gradient share."""
    columns = weight.numel() // len(weight)
    return weight.as_strided((len(weight), columns), (columns, 1))


class Muon(torch.optim.Optimizer):
    def __init__(self, weights: Iterable[Tensor], learning_rate: float, weight_decay: float) -> None:
        by_rows = defaultdict(list)
        for weight in weights:
            by_rows[len(weight)].append(weight)
        groups = [{"params": group} for group in by_rows.values()] or [{"params": []}]
        super().__init__(groups, {"lr": learning_rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in (group for group in self.param_groups if group["params"]):
            weights, rate = group["params"], group["lr"]  # on a GPU, the rate is a tensor
            for weight in weights:
                if not (state := self.state[weight]):
                    state["momentum"] = torch.zeros_like(weight)
            momenta, gradients = [self.state[each]["momentum"] for each in weights], [each.grad for each in weights]
            torch._foreach_lerp_(momenta, gradients, 1 - MOMENTUM)
            torch._foreach_lerp_(gradients, momenta, MOMENTUM)
            torch._foreach_mul_(weights, 1 - rate * group["weight_decay"])
            directions = [as_matrix(gradient) for gradient in gradients]
            for weight, left, direction in zip(weights, rate * orthogonalisers(directions), directions, strict=True):
                as_matrix(weight).addmm_(left, direction, alpha=-ADAM_RMS * max(direction.shape) ** 0.5)
