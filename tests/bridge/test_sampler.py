import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from emb3dm.bridge.process import BrownianBridge
from emb3dm.bridge.sampler import sample, schedule
from emb3dm.bridge.windows import windowed
from emb3dm.grid import window_starts

BRIDGE = BrownianBridge(1000, 2.0)


@given(st.integers(1, 1000))
def test_schedule_falls_from_the_end_to_zero(steps):
    times = schedule(1000, steps)
    assert (times[0], times[-1], len(times)) == (1000, 0, steps + 1)
    assert times == sorted(set(times), reverse=True)


@pytest.mark.parametrize("steps", [0, 1001])
def test_impossible_step_counts(steps):
    with pytest.raises(ValueError, match="between 1 and 1000"):
        schedule(1000, steps)


@pytest.mark.parametrize("seed", [None, 1])
@pytest.mark.parametrize("steps", [1, 7])
def test_a_perfect_predictor_visits_the_marginals_and_ends_at_the_start(steps, seed):
    start, end = torch.full((200_000,), -1.0, dtype=torch.float64), torch.ones(200_000, dtype=torch.float64)

    def predict(state, known, step):
        expected = BRIDGE.marginal(start, known, step)
        assert float(state.mean()) == pytest.approx(float(expected.mean[0]), abs=0.01)
        assert float(state.var()) == pytest.approx(expected.variance if seed else 0, abs=0.01)
        return start

    assert torch.equal(sample(BRIDGE, predict, end, steps, seed), start)


def test_the_seed_decides_the_draw():
    draws = [sample(BRIDGE, lambda state, end, step: state / 2, torch.ones(9), 5, seed) for seed in (0, 0, 1)]
    assert torch.equal(draws[0], draws[1]) and not torch.equal(draws[0], draws[2])


@given(st.integers(1, 30), st.integers(1, 30), st.integers(4, 12), st.integers(1, 4))
def test_windows_of_a_pointwise_predictor_give_the_whole_image_result(height, width, window, stride):
    state, end = torch.randn(2, 2, 3, height, width, dtype=torch.float64)

    def predict(state, end, step):
        assert max(state.shape[-2:]) <= window
        return state * end + step

    torch.testing.assert_close(windowed(predict, window, stride)(state, end, 3), state * end + 3)


def test_overlaps_are_averaged_and_the_last_window_is_flush():
    assert window_starts(11, 4, 3) == [0, 3, 6, 7]
    row = torch.tensor([0.0, 2, 4]).view(1, 1, 1, 3)
    means = windowed(lambda state, end, step: state.mean(3, keepdim=True).expand_as(state), 2, 1)(row, row, 1)
    assert means.flatten().tolist() == [1, 2, 3]
