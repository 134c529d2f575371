import json
import pickle
import shutil
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from emb3dm import Dehazer
from emb3dm.codecs.pool import PoolCodec
from emb3dm.config.schema import Restore
from emb3dm.errors import UserError
from tests.helpers import hazed, scene, shell

CLEAR = scene(500)
HAZY = hazed(CLEAR)


def distance(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


@pytest.fixture(scope="module")
def dehazer(model):
    return Dehazer.load(model)


@pytest.mark.parametrize(
    "settings", [{}, {"steps": 5, "stochastic": True}, {"window": 8, "stride": 4}, {"detail_transfer": False}]
)
@pytest.mark.parametrize("working_size", [48, None])
def test_every_mode_removes_haze(model, settings, working_size):
    dehazer = Dehazer.load(model)
    dehazer.model.restore, dehazer.model.codec.working_size = Restore(**settings), working_size
    hazy, clear = HAZY[:45, :53], CLEAR[:45, :53]
    assert distance(dehazer(hazy), clear) < distance(hazy, clear) / 2
    assert np.array_equal(dehazer(hazy), dehazer(hazy))


def test_a_prediction_below_black_leaves_a_shadow_its_texture(model):
    dehazer = Dehazer.load(model, "cpu").changed(radius=0)
    dehazer.model.codec = codec = PoolCodec(4, extremes=True)
    shadow = (40 + 6 * (torch.arange(32) % 2)).to(torch.uint8)[:, None, None].expand(32, 32, 3)
    overshot = codec.encode(shadow.movedim(2, 0)[None] / 255 - 0.25)
    result = dehazer.render(shadow, dehazer.encode(shadow), overshot)
    assert torch.equal(result, shadow - 38)


def test_haze_follows_its_seed(dehazer):
    first, again, other = (dehazer.haze(CLEAR, seed=seed) for seed in (0, np.int64(0), 1))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert distance(first, HAZY) < distance(CLEAR, HAZY) / 2


def test_the_same_kind_comes_back(dehazer):
    expected, tensor = dehazer(HAZY), torch.from_numpy(HAZY)
    assert expected.dtype == np.uint8
    assert np.array_equal(dehazer(Image.fromarray(HAZY)), expected)
    assert np.array_equal(dehazer(HAZY[::-1].copy()[::-1]), expected)
    assert np.array_equal(dehazer(tensor).numpy(), expected)
    assert np.array_equal(dehazer(tensor.permute(2, 0, 1)[None])[0].permute(1, 2, 0).numpy(), expected)
    for other, white in ((HAZY / 255, 1), (HAZY * np.uint16(257), 65535)):
        result = dehazer(other)
        assert result.dtype == other.dtype and distance(result / white * 255, expected) < 1


@pytest.mark.parametrize("channels", [(), (1,), (2,), (4,)])
def test_grey_and_alpha_arrays_keep_their_shape(dehazer, channels):
    given = np.dstack([HAZY, CLEAR[..., 0]])[..., -channels[0] :] if channels else HAZY[..., 0]
    result = dehazer(given)
    assert result.shape == given.shape and not np.array_equal(result, given)
    assert channels not in ((2,), (4,)) or np.array_equal(result[..., -1], CLEAR[..., 0])


def test_a_picture_comes_out_the_same_in_any_batch(model):
    dehazer, batch = Dehazer.load(model, "cpu"), torch.from_numpy(np.stack([hazed(scene(seed)) for seed in range(5)]))
    alone = torch.stack([dehazer(image) for image in batch])
    assert torch.equal(dehazer(batch), alone) and torch.equal(dehazer(batch.flip(0)).flip(0), alone)
    assert torch.equal(dehazer.haze(batch, 3)[4], dehazer.haze(batch[4], 3))
    dehazer.batch_size = 3  # as on a GPU
    assert (dehazer(batch).int() - alone).abs().max() <= 1


@pytest.mark.parametrize("shape", [(1, 1), (1, 3001), (3001, 2), (301, 20001)])
@pytest.mark.parametrize("level", [0, 255])
def test_extreme_shapes_in_black_and_white(dehazer, shape, level):
    result = dehazer(np.full((*shape, 3), level / 255, np.float32))
    assert result.shape == (*shape, 3) and np.isfinite(result).all()


@given(st.integers(1, 150), st.integers(1, 150), st.sampled_from([0, 128, 255]))
def test_any_size(dehazer, height, width, level):
    result = dehazer(np.full((height, width, 3), level / 255, np.float32))
    assert result.shape == (height, width, 3) and 0 <= result.min() <= result.max() <= 1


@pytest.mark.parametrize(
    ("pixels", "cause"), [(HAZY[0, :, 0], "HxWx3"), (HAZY.astype(float), r"\[0, 1\]"), (HAZY.astype(int), "int64")]
)
def test_bad_pixels_name_the_cause(dehazer, pixels, cause):
    with pytest.raises(UserError, match=cause):
        dehazer(pixels)


def test_a_damaged_or_newer_model_is_refused(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "model")
    assert sorted(path.name for path in copy.iterdir()) == ["config.json", "weights.safetensors"]
    weights = (copy / "weights.safetensors").read_bytes()
    for damaged in (b"cut", weights[:-1] + bytes([weights[-1] ^ 1]), pickle.dumps({})):
        (copy / "weights.safetensors").write_bytes(damaged)
        with pytest.raises(UserError, match="model is damaged"):
            Dehazer.load(copy)
    (copy / "config.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(UserError, match="format version 99"):
        Dehazer.load(copy)
    with pytest.raises(UserError, match="only part of a model"):
        Dehazer.load(model.with_name("stage1"))


def test_running_and_training_import_no_pipeline_package(model):
    script = f"""
import sys, numpy, emb3dm, emb3dm.restore.batch, emb3dm.stages.train_stage1, emb3dm.stages.train_stage2
emb3dm.Dehazer.load({str(model)!r})(numpy.zeros((9, 9, 3)))
print({{"dvc", "mlflow", "kfp", "deepspeed", "great_expectations", "pyiqa", "diffusers", "boto3"}} & set(sys.modules))
"""
    assert shell(sys.executable, "-c", script).strip() == "set()"


def test_a_callers_mixed_precision_does_not_reach_the_picture(dehazer):
    with torch.autocast(dehazer.device.type, torch.bfloat16):
        inside = dehazer(HAZY)
    assert np.array_equal(inside, dehazer(HAZY))
