"""The residual difference convolution: five linear 3x3 branches that run as one."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# Taps of a 3x3 kernel, numbered row by row.
CENTRE = 4
RING = (0, 1, 2, 5, 8, 7, 6, 3)  # clockwise

# Each weight of a branch multiplies one tap minus, except in the vanilla branch, another.
DIFFERENCES: dict[str, list[tuple[int, int | None]]] = {
    "vanilla": [(tap, None) for tap in range(9)],
    "central": [(tap, CENTRE) for tap in RING],
    "angular": list(zip(RING, RING[1:] + RING[:1], strict=True)),
    "horizontal": [(0, 2), (3, 5), (6, 8)],
    "vertical": [(0, 6), (1, 7), (2, 8)],
}


def basis(branches: Iterable[str]) -> Tensor:
    """The (weights, 9) matrix that turns these branches' weights into a kernel's taps."""
    differences = [pair for branch in branches for pair in DIFFERENCES[branch]]
    matrix = torch.zeros(len(differences), 9)
    for row, (plus, minus) in enumerate(differences):
        matrix[row, plus] = 1
        if minus is not None:
            matrix[row, minus] = -1
    return matrix


class DifferenceConv(nn.Module):
    """The sum of `branches`. `weight` is (out, in, n): each branch's weights, in that order."""

    basis: Tensor

    def __init__(self, inputs: int, outputs: int, branches: Iterable[str]) -> None:
        super().__init__()
        self.branches = list(dict.fromkeys(branches))
        self.register_buffer("basis", basis(self.branches), persistent=False)
        # The summed kernel starts with the variance of a plain convolution's, whatever the branches.
        bound = (inputs * float(self.basis.square().sum())) ** -0.5
        self.weight = nn.Parameter(torch.empty(outputs, inputs, len(self.basis)).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def kernel(self) -> Tensor:
        return torch.unflatten(self.weight @ self.basis.to(self.weight.dtype), -1, (3, 3))

    def branch_kernels(self) -> dict[str, Tensor]:
        """The terms of `kernel`."""
        weights = self.weight.detach().cpu().split_with_sizes([len(DIFFERENCES[name]) for name in self.branches], -1)
        return {
            name: torch.unflatten(weight @ basis([name]), -1, (3, 3))
            for name, weight in zip(self.branches, weights, strict=True)
        }

    def forward(self, features: Tensor) -> Tensor:
        return F.conv2d(features, self.kernel(), self.bias, padding=1)

    def folded(self) -> nn.Conv2d:
        outputs, inputs, _ = self.weight.shape
        conv = nn.Conv2d(inputs, outputs, 3, padding=1, device="meta")
        conv.load_state_dict({"weight": self.kernel().detach(), "bias": self.bias.detach()}, assign=True)
        return conv


def fold(network: nn.Module) -> None:
    """Replace every difference convolution, in place, by the plain one that it equals."""
    for name, module in list(network.named_modules()):
        if isinstance(module, DifferenceConv):
            network.set_submodule(name, module.folded())
