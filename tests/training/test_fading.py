import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from emb3dm.codecs.pool import PoolCodec
from emb3dm.config.params import preset
from emb3dm.training import fading
from emb3dm.training.stage2 import Stage2Objective

seeds = st.integers(0, 2**32 - 1)


def pixels(seed, side=32):
    return torch.rand(1, 3, side, side, generator=torch.Generator().manual_seed(seed))


@given(seeds, st.booleans())
def test_a_faded_crop_has_the_statistics_of_faded_pixels(seed, extremes):
    codec, photo = PoolCodec(4, extremes=extremes), pixels(seed)
    cells = codec.encode(photo)[0].numpy()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fading, "CLOSE_UP_SHARE", 0)
        patch.setattr(fading, "TINTED_SHARE", 0)
        faded = fading.faded(lambda: cells, np.random.default_rng(seed))
    lift = torch.from_numpy((faded[:3] - cells[:3]).mean((1, 2)) / (1 - cells[:3]).mean((1, 2)))[:, None, None]
    assert lift.min() > 0 and lift.max() < 0.35
    np.testing.assert_allclose(faded, codec.encode(photo + lift * (1 - photo))[0], atol=3e-3)


@given(seeds, st.integers(1, 9))
def test_close_ups_and_tints_leave_each_mean_between_its_extremes(seed, side):
    cells = PoolCodec(4, extremes=True).encode(pixels(seed, 4 * side))[0].numpy()
    faded = fading.faded(lambda: cells, np.random.default_rng(seed))
    mean, spread, darkest, brightest = np.split(faded, 4)
    assert faded.shape == cells.shape and spread.min() > 0
    assert darkest.min() > -1 and (darkest < mean).all() and (mean < brightest).all() and brightest.max() <= 1


def test_the_darkest_crop_is_the_one_that_fades():
    crops = iter(PoolCodec(4, False).encode(torch.full((1, 3, 8, 8), level))[0].numpy() for level in (0.9, 0.0, 0.8))
    assert fading.faded(lambda: next(crops), np.random.default_rng(0))[:3].max() < -0.5


def hazeless_share(cache, share):
    params = preset("fast", ["train_stage2.crop=16", "train_stage2.clear_share=0", f"train_stage2.faded_share={share}"])
    objective = Stage2Objective(params.train_stage2, params.network, params.bridge, cache, cache.paired)
    return float(
        objective.augmented(objective.batch(0, 0, range(200))).diff(dim=1).flatten(1).eq(0).all(1).float().mean()
    )


@pytest.mark.parametrize("share", [0, 0.4, 1])
def test_the_set_share_of_crops_is_faded_on_both_sides(cache, share):
    assert hazeless_share(cache, share) == pytest.approx(share, abs=0.1)


def test_the_pairs_are_enough_to_fade(cache):
    alone = copy.copy(cache)
    alone.clear = []
    assert hazeless_share(alone, 1) == 1
