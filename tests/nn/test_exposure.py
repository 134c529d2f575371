import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from emb3dm import Dehazer
from emb3dm.codecs.pool import PoolCodec
from emb3dm.nn.exposure import Exposure, airlight, black

CODEC, BRIGHT = PoolCodec(4, extremes=True), Exposure(dimmest=[0.7] * 3, typical=[0.9] * 3)
GRAIN = 0.008
"""A sky with none has the codec's least spread, which does not dim with the picture."""


def fog(level, grain=0.0):
    """An even sky over darker ground. `level` is one number, or one for each colour."""
    picture = torch.rand(1, 3, 32, 32, generator=torch.Generator().manual_seed(0)) * 0.3
    picture[:, :, :16] = 1 + grain * (torch.arange(32) % 2 * 2 - 1)
    return picture * torch.as_tensor(level).reshape(-1, 1, 1)


def colours(least, most):
    return st.lists(st.floats(least, most), min_size=3, max_size=3)


@given(colours(0.4, 1), st.integers(0, 6), st.integers(0, 20))
def test_the_airlight_is_the_colour_of_the_sky_whatever_lamp_is_in_it(level, lamp, place):
    picture = F.interpolate(fog(level), scale_factor=4)
    picture[:, :, place : place + 2 * lamp, place : place + 2 * lamp] = 1
    assert airlight(CODEC.encode(picture))[0][0].tolist() == pytest.approx(level, abs=0.01)


@pytest.mark.parametrize("count", [4, 20, 100])
def test_the_range_is_the_hazy_sides_and_one_night_photo_does_not_set_it(count):
    usual = [0.8, 0.85, 0.9]
    pairs = [CODEC.encode(torch.cat([fog(0.3), fog(level)])) for level in [0.1, 0.7, 0.7] + [usual] * count]
    dimmest, typical = Exposure.of(pairs)
    assert dimmest == pytest.approx([0.7] * 3 if count < 100 else usual, abs=0.01)
    assert typical == pytest.approx(usual, abs=0.01)


def test_a_dark_scene_with_no_smooth_sky_is_not_fog():
    night = 0.3 + 0.2 * torch.rand(1, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    assert (BRIGHT.gains(CODEC.encode(night))[0] == 1).all()


def test_the_gain_starts_at_one_and_has_no_jump():
    levels = torch.linspace(0.2, 1, 161)
    gains = BRIGHT.gains(CODEC.encode(torch.cat([fog(level) for level in levels])))[0][:, 0].flatten()
    assert (gains[levels > 0.71] == 1).all() and gains.diff().abs().max() < 0.1
    assert float(gains[60] * levels[60]) == pytest.approx(0.9, abs=0.01)


@given(colours(0.35, 0.9).filter(lambda light: min(light) < 0.55))
def test_dim_or_tinted_fog_is_cleared_by_what_knows_only_white_fog(light):
    clear, veil = fog(light), CODEC.encode(torch.full((1, 3, 32, 32), 0.9))
    hazy = CODEC.encode(0.6 * clear + 0.4 * torch.tensor(light)[:, None, None])
    result = BRIGHT.brightened(lambda bright: (bright - veil) / 0.6 + veil, hazy)
    torch.testing.assert_close(result, CODEC.encode(clear), atol=0.05, rtol=0)


@pytest.mark.parametrize(("level", "kept"), [(0.4, True), (0.9, False)])
def test_a_dim_sky_keeps_its_hue_and_textured_ground_does_not(level, kept):
    hazy = CODEC.encode(fog([level, level, 1.05 * level]))
    bluer = torch.tensor([-0.2, -0.1, 0] + [0] * 9)[:, None, None]
    result = BRIGHT.brightened(lambda bright: bright + bluer, hazy)
    red_to_blue = [(each[0, 0] + 1) / (each[0, 2] + 1) for each in (hazy, result)]
    change = (red_to_blue[1] - red_to_blue[0]).abs()
    assert (change[0].max() < 0.02) == kept and change[-1].min() > 0.1
    assert (result[0, :3, 0].mean(0) < hazy[0, :3, 0].mean(0) - 0.02).all()


@pytest.mark.parametrize("light", [0, 0.4])
def test_a_lamp_comes_back_whole(light):
    picture = fog(light)
    picture[:, :2, 20:24, 20:24] = 1
    latents = CODEC.encode(picture)
    torch.testing.assert_close(BRIGHT.brightened(lambda bright: bright.clamp(max=1), latents), latents)


def test_a_trained_model_brightens_only_dim_fog_that_it_dehazes(trained, cache):
    dehazer = Dehazer.load(trained / "artifacts/model").changed(epsilon=1e-8)  # the usual one would hide the dim grain
    own = Exposure.of(cache.originals(cache.paired))
    assert dehazer.model.predictor("dehaze").exposure == own
    plain, bright = dehazer.changed(brighten=False), fog(own.typical, GRAIN)
    dim = bright / 2
    assert (2 * dehazer(dim) - plain(bright)).abs().mean() < (2 * plain(dim) - plain(bright)).abs().mean() / 10
    torch.testing.assert_close(dehazer(bright), plain(bright))
    assert torch.equal(dehazer.haze(dim), plain.haze(dim))


def test_dim_fog_walks_the_bridge_with_the_noise_that_training_had(model):
    dehazer = Dehazer.load(model, "cpu").changed(stochastic=True, steps=4)
    typical = dehazer.model.predictor("dehaze").exposure.typical
    bright = CODEC.encode(fog(typical))
    dim = (bright + black(bright)) / 2
    changes = [dehazer.cross(hazy, "dehaze") - hazy for hazy in (dim, bright)]
    torch.testing.assert_close(2 * changes[0], changes[1], atol=2e-3, rtol=0)
