import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from emb3dm.codecs.base import Moments
from emb3dm.codecs.pool import PoolCodec
from emb3dm.restore.detail import SHADOW_FLOOR, apply_maps, fit_maps, sparing_shadows


def cells(mean, spread):
    return Moments(mean, spread, mean - spread)


def test_an_affine_change_is_recovered():
    mean, spread = torch.rand(2, 1, 3, 9, 11, dtype=torch.float64)
    gain, offset = fit_maps(cells(mean, spread), cells(1.7 * mean - 0.3, 1.7 * spread), 1, 1e-12)
    torch.testing.assert_close(gain, torch.full_like(gain, 1.7))
    torch.testing.assert_close(offset, torch.full_like(gain, -0.3))


@pytest.mark.parametrize("radius", [0, 2])
def test_an_affine_change_is_recovered_from_pooled_latents(radius):
    codec, image = PoolCodec(4, extremes=True), torch.rand(1, 3, 36, 44, generator=torch.Generator().manual_seed(0))
    gain, offset = fit_maps(*(codec.moments(codec.encode(each)) for each in (image, 1.7 * image - 0.3)), radius, 1e-9)
    torch.testing.assert_close(gain, torch.full_like(gain, 1.7), atol=1e-3, rtol=0)
    torch.testing.assert_close(offset, torch.full_like(gain, -0.3), atol=1e-3, rtol=0)


def test_a_flat_area_gets_an_offset_and_no_gain():
    source = torch.full((1, 3, 4, 4), 0.8, dtype=torch.float64)
    gain, offset = fit_maps(cells(source, 0 * source), cells(source - 0.2, 0 * source + 0.1), 2, 1e-4)
    assert (float(gain.mean()), float(offset.mean())) == pytest.approx((1, -0.2))


@given(st.integers(0, 2**32))
def test_no_cell_is_taken_to_black_and_none_loses_contrast_for_it(seed):
    mean, share, gain, offset = torch.rand(4, 1, 3, 8, 8, generator=torch.Generator().manual_seed(seed)).double()
    source, gain, offset = cells(mean, share * mean), 0.5 + 3 * gain, -2 * offset
    new_gain, new_offset = sparing_shadows(source, gain, offset)

    def margin(gain, offset):
        return (gain * source.darkest + offset - source.darkest.clamp(max=SHADOW_FLOOR)).amax(1, keepdim=True)

    torch.testing.assert_close(margin(new_gain, new_offset), margin(gain, offset).clamp(min=0))
    assert (new_gain >= gain.clamp(max=1) - 1e-12).all()
    safe = (margin(gain, offset) >= 0).expand_as(gain)
    assert new_gain[safe].equal(gain[safe]) and new_offset[safe].equal(offset[safe])


def test_a_cell_with_a_dark_edge_keeps_its_mean_when_its_gain_can_give_way():
    source = cells(*(torch.full((1, 3, 1, 1), level) for level in (0.5, 0.2)))
    gain, offset = sparing_shadows(source, torch.full_like(source.mean, 2), torch.full_like(source.mean, -0.7))
    assert (gain * source.mean + offset).flatten().tolist() == pytest.approx([0.3] * 3, abs=1e-3)
    assert (gain * source.darkest + offset).flatten().tolist() == pytest.approx([SHADOW_FLOOR] * 3, abs=1e-6)


@given(st.integers(1, 400), st.integers(1, 900), st.integers(1, 20), st.integers(1, 20), st.integers(0, 7))
def test_strips_equal_upsampling_the_maps_whole(height, width, rows, columns, padding):
    image, maps, extent = (
        torch.rand(height, width, 3),
        torch.rand(2, 3, rows, columns),
        (height + padding, width + padding),
    )
    gain, offset = F.interpolate(maps, extent, mode="bilinear")[..., :height, :width].permute(0, 2, 3, 1)
    result = apply_maps(image, maps[:1], maps[1:], extent)
    torch.testing.assert_close(result, (gain * image + offset).clamp(0, 1), atol=1e-4, rtol=0)


def test_integer_pixels_are_rounded_and_clamped():
    image = torch.tensor([[[0, 101, 255]]], dtype=torch.uint8)
    result = apply_maps(image, torch.full((1, 3, 1, 1), 1.6), torch.full((1, 3, 1, 1), -10 / 255), (1, 1))
    assert result.flatten().tolist() == [0, 152, 255]
