import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from emb3dm.codecs.pool import PoolCodec
from emb3dm.nn.reader import Reader, Whitening, extremes

CODEC = PoolCodec(4, extremes=True)


def uniform(seed, *shape):
    return torch.rand(shape, generator=torch.Generator().manual_seed(seed))


@given(st.integers(0, 1000), st.integers(1, 9))
def test_whitened_values_are_uncorrelated_however_they_were_batched(seed, batches):
    values = uniform(seed, 500, 1) + 0.1 * uniform(seed + 1, 500, 4)
    whitening = Whitening(4, noise=1e-9, scale=0.5)
    whitening.fit(values.chunk(batches))
    white = whitening(values)
    torch.testing.assert_close(white.T @ white / 500, torch.eye(4) / 4, atol=1e-3, rtol=0)
    with torch.autocast("cpu"):
        assert torch.equal(whitening(values), white)


def test_what_never_varied_in_training_is_amplified_only_so_far():
    whitening = Whitening(3, noise=0.01)
    whitening.fit([uniform(0, 50, 1).expand(-1, 3)])
    assert float(torch.linalg.matrix_norm(whitening.matrix, 2)) == pytest.approx(10, rel=1e-3)


@given(st.integers(0, 1000), st.floats(0, 0.4), st.floats(0.6, 1))
def test_the_extremes_follow_the_darkest_and_brightest_pixels_at_any_size(seed, dark, bright):
    latents = CODEC.encode(dark + (bright - dark) * uniform(seed, 1, 3, 24, 32))
    found = extremes(latents)
    assert float(found[0, 0]) == pytest.approx(dark, abs=0.02)
    assert float(-found[0, 3]) == pytest.approx(bright, abs=0.02)
    torch.testing.assert_close(extremes(latents.repeat(1, 1, 2, 3)), found)


@pytest.mark.parametrize(("steps", "known"), [([700.0, 0], 1), ([0, 700.0], 0), ([20.0, 900], 0)])
def test_the_noisier_state_shows_only_in_the_difference(steps, known):
    reader, states = Reader(12, True, 8), CODEC.encode(uniform(0, 2, 3, 16, 16))[None]
    reader.fit(lambda: states)
    changed = states.clone()
    changed[:, 1 - known] += 0.3
    (features, context), (other, other_context) = (reader(each, torch.tensor([steps])) for each in (states, changed))
    assert torch.equal(features[:, 12:], other[:, 12:]) and torch.equal(context, other_context)
    torch.testing.assert_close((features - other)[:, :12].abs(), torch.full((1, 12, 4, 4), 0.3))
