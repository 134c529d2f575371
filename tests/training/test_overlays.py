import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from emb3dm.codecs.pool import PoolCodec
from emb3dm.training.overlays import span, two_tones
from tests.training.test_objectives import augmented_only_by


@given(st.floats(0, 0.4), st.floats(0.6, 1), st.integers(1, 3))
def test_ink_has_the_statistics_of_its_pixels(dark, bright, columns):
    cell = torch.where(torch.arange(4) < columns, bright, dark).expand(1, 3, 4, 4)
    encoded = PoolCodec(4, extremes=True).encode(cell).flatten()
    np.testing.assert_allclose(two_tones(2 * dark - 1, 2 * bright - 1, columns / 4), encoded, atol=2e-3)


def test_a_span_covers_parts_of_the_cells_at_its_ends():
    assert span(5, 0.75, 2.5).tolist() == [0.25, 1, 1, 0.25, 0]


@pytest.mark.parametrize("share", [0.3, 1])
def test_an_overlay_is_on_both_sides_and_leaves_the_rest_of_the_crop(cache, share):
    cached, augmented = augmented_only_by(cache, f"train_stage1.overlay_share={share}")
    changed = (augmented != cached).any(2)
    assert torch.equal(changed[:, 0], changed[:, 1]) and changed.float().mean() < 0.4
    assert float(changed.flatten(1).any(1).float().mean()) == pytest.approx(share, abs=0.15)
    darkest = [pairs[:, 1, 6:9].flatten(1).amin(1) for pairs in (cached, augmented)]
    assert darkest[0].min() > -0.9 and (darkest[1] == -1).float().mean() > share / 3
