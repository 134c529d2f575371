import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from emb3dm import Dehazer
from emb3dm.codecs.pool import PoolCodec
from emb3dm.nn.exposure import Exposure, airlight
from tests.helpers import scene

CODEC, BRIGHT = PoolCodec(4, extremes=True), Exposure(dimmest=0.7, typical=0.9)


def fog(level):
    """An even sky over darker ground."""
    picture = torch.rand(1, 3, 32, 32, generator=torch.Generator().manual_seed(0)) * 0.3
    picture[:, :, :16] = 1
    return picture * level


@given(st.floats(0.4, 1))
def test_the_airlight_is_the_level_of_the_sky(level):
    assert float(airlight(CODEC.encode(fog(level)))) == pytest.approx(level, abs=0.01)


def test_one_night_photo_does_not_set_the_range():
    pairs = [CODEC.encode(torch.cat([fog(0.7), fog(0.9)]))] * 60 + [CODEC.encode(torch.cat([fog(0.1)] * 2))]
    assert Exposure.of(pairs) == pytest.approx(BRIGHT, abs=0.01)


def test_the_gain_starts_at_one_and_has_no_jump():
    levels = torch.linspace(0, 1, 201)
    gains = BRIGHT.gain(CODEC.encode(torch.cat([fog(level) for level in levels]))).flatten()
    assert (gains[levels > 0.71] == 1).all() and gains.diff().abs().max() < 0.1
    assert float(gains[100] * levels[100]) == pytest.approx(0.9, abs=0.01)


@given(st.floats(0.35, 0.55))
def test_dim_fog_is_cleared_by_what_knows_only_bright_fog(light):
    clear, veil = fog(light), CODEC.encode(torch.full((1, 3, 32, 32), 0.9))
    result = BRIGHT.brightened(lambda hazy: (hazy - veil) / 0.6 + veil, CODEC.encode(0.6 * clear + 0.4 * light))
    torch.testing.assert_close(result, CODEC.encode(clear), atol=0.05, rtol=0)


@pytest.mark.parametrize("light", [0, 0.4])
def test_a_lamp_comes_back_whole(light):
    picture = fog(light)
    picture[:, :2, 20:24, 20:24] = 1
    latents = CODEC.encode(picture)
    assert torch.equal(BRIGHT.brightened(lambda bright: bright.clamp(max=1), latents), latents)


def test_a_trained_model_brightens_only_dim_photos_that_it_dehazes(trained):
    dehazer = Dehazer.load(trained / "artifacts/model")
    plain, dim, bright = dehazer.changed(brighten=False), scene(0) // 4, scene(0) // 4 + 192
    assert (dehazer(dim) != plain(dim)).any()
    assert abs(dehazer(bright).astype(int) - plain(bright)).max() <= 1
    assert (dehazer.haze(dim) == plain.haze(dim)).all()
