"""The bridge's laws against Gaussian conditioning of Brownian motion, in float64."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from emb3dm.bridge.process import BrownianBridge

T = 1000
values = st.floats(-3, 3).map(lambda value: torch.tensor(value, dtype=torch.float64))
factors = st.floats(0.1, 4)
two_steps = st.lists(st.integers(1, T - 1), min_size=2, max_size=2, unique=True).map(sorted)


def conditioned(factor, start, step, known):
    """The law at `step` of motion from `start` with covariance 2s min(m, n), given {step: value}."""
    times = torch.tensor([step, *known], dtype=torch.float64) / T
    covariance = 2 * factor * torch.minimum(times[:, None], times)
    weights = torch.linalg.solve(covariance[1:, 1:], covariance[1:, 0])
    mean = start + weights @ (torch.stack(list(known.values())) - start)
    return pytest.approx((float(mean), float(covariance[0, 0] - weights @ covariance[1:, 0])), abs=1e-10)


def law(gaussian):
    return float(gaussian.mean), gaussian.variance


@given(factors, values, values, st.integers(0, T))
def test_marginal(factor, start, end, step):
    assert law(BrownianBridge(T, factor).marginal(start, end, step)) == conditioned(factor, start, step, {T: end})


@given(factors, values, values, values, two_steps)
def test_transition(factor, start, state, end, steps):
    earlier, later = steps
    expected = conditioned(factor, start, later, {earlier: state, T: end})
    assert law(BrownianBridge(T, factor).transition(state, end, earlier, later)) == expected


@given(factors, values, values, values, two_steps)
def test_posterior(factor, start, state, end, steps):
    earlier, later = steps
    expected = conditioned(factor, start, earlier, {later: state, T: end})
    assert law(BrownianBridge(T, factor).posterior(state, start, later, earlier)) == expected


@given(factors, values, values, st.integers(0, T - 1))
def test_posterior_from_the_end_is_the_marginal(factor, start, end, step):
    bridge = BrownianBridge(T, factor)
    assert law(bridge.posterior(end, start, T, step)) == pytest.approx(law(bridge.marginal(start, end, step)))
