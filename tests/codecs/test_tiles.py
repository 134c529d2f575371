import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from emb3dm import Dehazer
from emb3dm.codecs import base
from emb3dm.codecs.catalog import new_codec
from emb3dm.codecs.tiles import tiled
from emb3dm.config.schema import Bridge, CodecDesign, Network, Restore
from emb3dm.nn.predictor import Predictor
from emb3dm.restore.model import Model
from tests.helpers import randomised, scene


@given(st.integers(1, 90), st.integers(1, 90))
@example(1, 33)
@example(34, 57)
def test_tiles_that_disagree_fade_into_each_other(height, width):
    levels = iter([0.0, 1.0, 1.0] * 9)
    result = tiled(lambda part: part + next(levels), torch.zeros(1, 1, 4 * height, 4 * width), 32, 4, 4)
    assert result.shape[2:] == (4 * height, 4 * width) and 0 <= result.min() <= result.max() <= 1
    assert max(result.diff(dim=axis).abs().max() for axis in (2, 3)) < 0.15


@pytest.mark.parametrize("detail_transfer", [True, False])
def test_a_vqgan_gives_the_whole_photos_result_from_small_tiles(monkeypatch, detail_transfer):
    torch.manual_seed(0)
    codec = randomised(new_codec(CodecDesign(kind="vqgan", factor=4, width=8, working_size=None)), 0.02)
    network = Predictor(Network(width=8, multipliers=[1]), codec.channels, 1000, bidirectional=True)
    dehazer = Dehazer(Model(codec, Bridge(), Restore(detail_transfer=detail_transfer), randomised(network, 0.01)))
    photo, widths = scene(0, 321, 402), []
    whole = dehazer(photo)
    monkeypatch.setattr(base, "TILE_PIXELS", 128)
    for half, unit in ((codec.encoder, 1), (codec.decoder, 4)):
        half.register_forward_pre_hook(lambda _, inputs, unit=unit: widths.append(inputs[0].shape[-1] * unit))
    assert (abs(dehazer(photo).astype(int) - whole) > 1).mean() < 1e-3 and max(widths) == 128
