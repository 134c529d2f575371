import os

import numpy as np
import pyiqa
import pytest
import torch

from emb3dm.config.schema import Evaluate
from emb3dm.data.pixels import to_batch
from emb3dm.evaluation import dark_channel
from emb3dm.evaluation.metrics import Scorer
from tests.helpers import hazed, scene

CLEAR, HAZY = torch.from_numpy(scene(0, 200, 220)), torch.from_numpy(hazed(scene(0, 200, 220)))


def test_psnr_is_rgb_and_ssim_is_ssimc():
    scores = Scorer(Evaluate(no_reference=[]))(HAZY, CLEAR)
    assert scores["psnr"] == pytest.approx(
        10 * np.log10(255**2 / float((HAZY.double() - CLEAR).square().mean())), abs=1e-3
    )
    assert scores["ssim"] == pytest.approx(
        float(pyiqa.create_metric("ssimc")(to_batch(HAZY), to_batch(CLEAR))), abs=1e-4
    )


def test_local_weights_give_what_pyiqa_gives_with_them(metric_weights):
    scorer = Scorer(Evaluate(**metric_weights))
    scores = scorer(HAZY)
    assert not scorer.unavailable
    for name, options in (("niqe", {}), ("musiq", {"pretrained": False})):
        published = metric_weights[f"{name}_weights"].replace(".safetensors", ".pth")
        metric = pyiqa.create_metric(name, pretrained_model_path=published, **options)
        assert scores[name] == pytest.approx(float(metric(to_batch(HAZY))))


def test_missing_weights_make_a_metric_unavailable_and_nothing_replaces_it(tmp_path):
    scorer = Scorer(Evaluate(niqe_weights=str(tmp_path / "no.mat"), musiq_weights=str(tmp_path / "no.pth")))
    means = scorer.mean([scorer(HAZY, CLEAR)])
    assert list(means) == ["psnr", "ssim", "niqe", "musiq"] and means["niqe"] is means["musiq"] is None
    for name, reason in scorer.unavailable.items():
        assert "FileNotFoundError" in reason and f"evaluate.{name}_weights" in reason


def test_a_weights_file_cannot_run_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save(MakesAFolder(), tmp_path / "musiq.pth")
    scorer = Scorer(Evaluate(no_reference=["musiq"], musiq_weights=str(tmp_path / "musiq.pth")))
    assert "musiq" in scorer.unavailable and not (tmp_path / "ran").exists()


def test_an_image_too_small_for_niqe_is_reported(metric_weights):
    scorer = Scorer(Evaluate(no_reference=["niqe"], **metric_weights))
    assert scorer.mean([scorer(HAZY), scorer(HAZY[:40, :50])]) == {"niqe": None}
    assert "50x40" in scorer.unavailable["niqe"]


def test_the_dark_channel_prior_recovers_a_scene_that_obeys_it():
    clear = scene(0, 200, 220)
    clear[::5, ::5, 2], clear[:20] = 0, 230
    hazy = hazed(clear)
    errors = [
        np.abs(image.astype(int) - clear)[80:].mean()
        for image in (dark_channel.dehaze(torch.from_numpy(hazy)).numpy(), hazy)
    ]
    assert errors[0] < errors[1] / 5


def test_ssim_is_the_same_in_strips(monkeypatch):
    clear, scorer = torch.from_numpy(scene(0, 101, 60)), Scorer(Evaluate(no_reference=[]))
    image = clear + torch.randint(50, clear.shape, generator=torch.Generator().manual_seed(0), dtype=torch.uint8)
    whole = scorer(image, clear)
    monkeypatch.setattr("emb3dm.evaluation.metrics.PIXELS_PER_STRIP", 60 * 17)
    assert scorer(image, clear) == pytest.approx(whole, abs=1e-5)
