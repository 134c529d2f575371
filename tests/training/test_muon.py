import torch
from hypothesis import given
from hypothesis import strategies as st

from emb3dm.training.muon import ITERATIONS, QUINTIC, Muon, orthogonalisers


@given(st.integers(1, 24), st.lists(st.integers(1, 60), min_size=1, max_size=3), st.integers(-6, 3))
def test_singular_vectors_stay_and_each_singular_value_follows_the_quintic(rows, columns, power):
    generator = torch.Generator().manual_seed(0)
    matrices = [torch.randn(rows, count, generator=generator) * 10.0**power for count in columns]
    for matrix, factor in zip(matrices, orthogonalisers(matrices), strict=True):
        left, values, right = torch.linalg.svd(matrix.double() / matrix.norm(), full_matrices=False)
        for _ in range(ITERATIONS):
            values = sum(weight * values**exponent for weight, exponent in zip(QUINTIC, (1, 3, 5), strict=True))
        torch.testing.assert_close((factor @ matrix).double(), left * values @ right, atol=5e-3, rtol=0)


def stepped(weight, gradient, layout):
    weight = torch.nn.Parameter(weight.clone(memory_format=layout))
    (weight * gradient).sum().backward()
    Muon([weight], learning_rate=0.1, weight_decay=0.5).step()
    return weight.detach()


def test_no_gradient_leaves_only_the_decay():
    weight = torch.ones(4, 2, 3, 3)
    torch.testing.assert_close(stepped(weight, 0, torch.channels_last), 0.95 * weight)


def test_a_step_is_the_same_in_either_memory_layout():
    weight, gradient = torch.randn(2, 4, 5, 3, 3, generator=torch.Generator().manual_seed(0))
    plain = stepped(weight, gradient, torch.contiguous_format)
    torch.testing.assert_close(stepped(weight, gradient, torch.channels_last), plain)
    assert torch.cosine_similarity((0.95 * weight - plain).flatten(), gradient.flatten(), 0) > 0.9
