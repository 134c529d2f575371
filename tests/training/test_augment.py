import pytest
import torch

from emb3dm.codecs.pool import PoolCodec
from emb3dm.training.augment import recoloured, transplanted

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
