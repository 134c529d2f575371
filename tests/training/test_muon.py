import torch
from hypothesis import given
from hypothesis import strategies as st

from emb3dm.training.muon import ITERATIONS, QUINTIC, orthogonalised


@given(st.integers(1, 24), st.lists(st.integers(1, 60), min_size=1, max_size=3), st.integers(-6, 3))
def test_singular_vectors_stay_and_each_singular_value_follows_the_quintic(rows, columns, power):
    generator = torch.Generator().manual_seed(0)
    matrices = [torch.randn(rows, count, generator=generator) * 10.0**power for count in columns]
    for matrix, result in zip(matrices, orthogonalised(matrices), strict=True):
        left, values, right = torch.linalg.svd(matrix.double() / matrix.norm(), full_matrices=False)
        for _ in range(ITERATIONS):
            values = sum(weight * values**exponent for weight, exponent in zip(QUINTIC, (1, 3, 5), strict=True))
        torch.testing.assert_close(result.double(), left * values @ right, atol=5e-3, rtol=0)


def test_no_gradient_is_no_update():
    assert not orthogonalised([torch.zeros(4, 9)])[0].any()
