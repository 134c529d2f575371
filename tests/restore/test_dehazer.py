import json
import shutil
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from emb3dm import Dehazer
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


def test_haze_follows_its_seed(dehazer):
    first, again, other = (dehazer.haze(CLEAR, seed=seed) for seed in (0, 0, 1))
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


@given(st.integers(1, 150), st.integers(1, 150), st.sampled_from([0, 128, 255]))
def test_any_size(dehazer, height, width, level):
    result = dehazer(np.full((height, width, 3), level / 255, np.float32))
    assert result.shape == (height, width, 3) and 0 <= result.min() <= result.max() <= 1


@pytest.mark.parametrize(
    ("pixels", "cause"), [(HAZY[..., 0], "HxWx3"), (HAZY.astype(float), r"\[0, 1\]"), (HAZY.astype(int), "int64")]
)
def test_bad_pixels_name_the_cause(dehazer, pixels, cause):
    with pytest.raises(UserError, match=cause):
        dehazer(pixels)


def test_a_damaged_or_newer_model_is_refused(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "model")
    assert sorted(path.name for path in copy.iterdir()) == ["config.json", "weights.safetensors"]
    (copy / "weights.safetensors").write_bytes(b"cut")
    with pytest.raises(UserError, match="damaged"):
        Dehazer.load(copy)
    (copy / "config.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(UserError, match="format version 99"):
        Dehazer.load(copy)


def test_running_and_training_import_no_pipeline_package(model):
    script = f"""
import sys, numpy, emb3dm, emb3dm.restore.batch, emb3dm.stages.train_stage1, emb3dm.stages.train_stage2
emb3dm.Dehazer.load({str(model)!r})(numpy.zeros((9, 9, 3)))
print({{"dvc", "mlflow", "kfp", "deepspeed", "great_expectations", "pyiqa", "diffusers", "boto3"}} & set(sys.modules))
"""
    assert shell(sys.executable, "-c", script).strip() == "set()"
