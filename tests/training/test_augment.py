import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from emb3dm.codecs.pool import PoolCodec
from emb3dm.training.augment import Air, blended, recoloured, toned, transplanted

CODEC = PoolCodec(4, extremes=True)
CLEAR, SCENE = torch.rand(2, 1, 3, 32, 32, generator=torch.Generator().manual_seed(0)) * 0.7


@pytest.mark.parametrize(("statistics", "transmission"), [(True, [0.6, 0.5, 0.3]), (False, [0.4] * 3)])
def test_a_transplant_puts_another_scene_in_the_same_air(statistics, transmission):
    transmission = torch.tensor(transmission)[:, None, None]
    hazy, expected = (CODEC.encode(transmission * image + 0.9 * (1 - transmission)) for image in (CLEAR, SCENE))
    if not statistics:
        hazy, expected = (0.4 * CODEC.encode(image) + 0.5 for image in (CLEAR, SCENE))
    moved = transplanted(CODEC.encode(CLEAR), hazy, CODEC.encode(SCENE), statistics)
    torch.testing.assert_close(moved, expected, atol=0.01, rtol=0)


def test_gains_on_the_statistics_equal_gains_on_the_pixels():
    gains = torch.tensor([[1.2, 0.8, 1.0]])
    changed = recoloured(CODEC.encode(SCENE), torch.ones(1), gains)
    torch.testing.assert_close(changed, CODEC.encode(SCENE * gains[..., None, None]), atol=1e-4, rtol=0)


def test_no_saturation_leaves_grey():
    grey = recoloured(CODEC.encode(SCENE), torch.zeros(1), torch.ones(1, 3)).unflatten(1, (4, 3))
    assert grey.diff(dim=2).abs().max() < 1e-6 < grey.std()


def in_haze(image, transmission, light):
    return CODEC.encode(transmission * image + light * (1 - transmission))


def each(value):
    return torch.full((1, 1, 1, 1), value)


@given(st.floats(0.2, 0.8), st.floats(0.7, 0.95), st.floats(0.7, 1.4), st.floats(-0.05, 0.05))
def test_fitted_air_can_be_changed_and_put_over_another_scene(transmission, light, density, brightening):
    with_sky = CLEAR.clone()
    with_sky[..., :16, :] = 0.5  # flat, so that its spread says nothing
    air = Air.between(CODEC.encode(with_sky), in_haze(with_sky, transmission, light))
    moved = air.changed(each(density), each(brightening)).smoothed().over(CODEC.encode(SCENE))
    assert air.fits()
    torch.testing.assert_close(moved, in_haze(SCENE, transmission**density, light + brightening), atol=0.015, rtol=0)


def test_haze_that_takes_more_of_one_colour_does_not_fit():
    assert not Air.between(
        CODEC.encode(CLEAR), in_haze(CLEAR, torch.tensor([0.6, 0.5, 0.3])[:, None, None], 0.9)
    ).fits()


@pytest.mark.parametrize("level", [0.0, 0.5, 1.0])
def test_air_is_finite_where_there_is_nothing_to_fit(level):
    flat = CODEC.encode(torch.full_like(CLEAR, level))
    assert Air.between(flat, flat).changed(each(0.7), each(0.05)).over(CODEC.encode(SCENE)).isfinite().all()


def test_gamma_on_the_statistics_is_that_on_the_pixels():
    image = 0.3 + 0.3 * SCENE
    latent = CODEC.encode(image)
    torch.testing.assert_close(toned(latent, each(1.2)), CODEC.encode(image**1.2), atol=3e-3, rtol=0)


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_blending_the_statistics_is_near_blending_the_pixels(share):
    codec, images = PoolCodec(48, extremes=False), torch.rand(2, 3, 48, 48, generator=torch.Generator().manual_seed(0))
    images[1] *= 0.5
    expected = codec.encode(images[:1].lerp(images[1:], share))[0]
    result = torch.from_numpy(blended(*codec.encode(images).numpy(), share))
    torch.testing.assert_close(result, expected, atol=0.01, rtol=0)
