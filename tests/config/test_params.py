import re
from pathlib import Path

import pytest

from emb3dm.config.params import preset, read_params, to_yaml
from emb3dm.config.presets import PRESETS
from emb3dm.errors import UserError


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_survives_its_file_however_that_is_saved(name, tmp_path):
    (tmp_path / "params.yaml").write_text(to_yaml(preset(name)), encoding="utf-8-sig", newline="\r\n")
    assert read_params(tmp_path / "params.yaml") == preset(name)


def test_the_repositorys_parameters_are_the_demo_preset():
    assert (Path(__file__).parents[2] / "params.yaml").read_text() == to_yaml(preset("demo"))


def test_the_paper_preset_carries_the_published_recipe():
    paper = preset("paper")
    assert (paper.bridge.timesteps, paper.bridge.variance_factor, paper.restore.steps) == (1000, 1, 200)
    for stage in (paper.train_stage1, paper.train_stage2):
        assert (stage.learning_rate, stage.schedule, stage.weight_decay, stage.crop * 4) == (5e-5, "constant", 0, 256)
    assert paper.train_stage2.real_share == 0 and paper.restore.window == 64 and not paper.restore.detail_transfer


def test_an_exponent_is_a_number():
    assert preset("fast", ["train_stage1.learning_rate=5e-5"]).train_stage1.learning_rate == 0.00005


@pytest.mark.parametrize(
    "setting",
    [
        "train_stage1.stepz=5",
        "train_stage1.steps=0",
        "train_stage1.steps=true",
        "train_stage1.steps.x=1",
        "train_stage1.learning_rate=.nan",
        "train_stage1.em_rounds=99999",
        "split.paired_fraction=1.5",
        "split.protocol=random",
        "network.branches=[diagonal]",
        "network.multipliers=[1,",
        "restore.steps=1001",
        "restore.window=4",
        "codec.kind=pretrained",
        "codec.kind=vqgan",
        "codec.training.steps=5",
        "split.seed",
    ],
)
def test_a_bad_parameter_is_named(setting):
    with pytest.raises(UserError, match=re.escape(setting.split("=")[0])):
        preset("fast", [setting])


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(UserError, match="trian_stage1: no such parameter; did you mean train_stage1"):
        preset("fast", ["trian_stage1.steps=5"])


@pytest.mark.parametrize("name", ["fast", "vqgan", "paper"])
def test_a_pretrained_codec_is_fine_tuned_gently_in_any_preset(name):
    def rate(*settings):
        return preset(name, ["codec.training.steps=5", *settings]).codec.settled_training().learning_rate

    pretrained = "codec.kind=pretrained", "codec.source=a/b"
    assert rate(*pretrained) <= rate("codec.kind=vqgan") / 100
    assert rate(*pretrained, "codec.training.learning_rate=0.5") == 0.5
