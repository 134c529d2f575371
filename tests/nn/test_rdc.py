import copy

import pytest
import torch
from torch.nn import functional as F

from emb3dm.config.schema import Network
from emb3dm.nn.rdc import DifferenceConv, fold
from emb3dm.nn.unet import UNet
from tests.helpers import randomised

FEATURES = torch.randn(2, 3, 6, 7, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
CLOCKWISE = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]


def at(down, right):
    """Each position's neighbour in that direction."""
    return F.pad(FEATURES, (1, 1, 1, 1))[..., 1 + down : 7 + down, 1 + right : 8 + right]


DEFINITIONS = {
    "vanilla": [at(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)],
    "central": [at(*neighbour) - at(0, 0) for neighbour in CLOCKWISE],
    "angular": [at(*CLOCKWISE[i]) - at(*CLOCKWISE[(i + 1) % 8]) for i in range(8)],
    "horizontal": [at(down, -1) - at(down, 1) for down in (-1, 0, 1)],
    "vertical": [at(-1, right) - at(1, right) for right in (-1, 0, 1)],
}


@pytest.mark.parametrize("branches", [*([name] for name in DEFINITIONS), ["central", "vertical"], [*DEFINITIONS]])
def test_branches_match_their_definitions(branches):
    conv = randomised(DifferenceConv(3, 4, branches).double())
    terms = torch.stack([term for name in branches for term in DEFINITIONS[name]])
    expected = torch.einsum("oin,nbihw->bohw", conv.weight, terms) + conv.bias[:, None, None]
    torch.testing.assert_close(conv(FEATURES), expected)


def test_the_branch_kernels_add_up_to_the_kernel():
    conv = DifferenceConv(2, 3, ["vertical", "vanilla", "angular"])
    kernels = conv.branch_kernels()
    torch.testing.assert_close(sum(kernels.values()), conv.kernel())
    torch.testing.assert_close(kernels["vertical"][..., 0, :], -kernels["vertical"][..., 2, :])


def test_a_folded_network_gives_the_same_output_and_loads_into_a_plain_one():
    config = Network(width=4, multipliers=[1, 2])
    network = randomised(UNet(config, 3, 3, 1)).double()
    folded, plain = copy.deepcopy(network), UNet(config, 3, 3, 1, folded=True).double()
    fold(folded)
    plain.load_state_dict(folded.state_dict())
    times = torch.rand(2, 1, dtype=torch.float64)
    assert network(FEATURES, times).abs().mean() > 1e-3
    torch.testing.assert_close(plain(FEATURES, times), network(FEATURES, times))
