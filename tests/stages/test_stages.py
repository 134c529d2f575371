import json
import shutil

import pytest
import torch

from emb3dm.config.params import preset
from emb3dm.data.cache import LatentCache
from emb3dm.data.shards import Shard, join_shards
from emb3dm.data.store import Store
from emb3dm.data.tables import read_table
from emb3dm.evaluation.folders import score_files
from emb3dm.restore.batch import convert
from emb3dm.restore.dehazer import Dehazer
from emb3dm.stages import cache_latents, pseudo_label
from tests.helpers import TINY, contents, run_stages, save_autoencoder, tiny, write_pairs


def read(folder, name):
    return json.loads((folder / "reports" / name).read_text())


def test_both_stages_beat_the_input_and_validation_chooses_between_them(trained):
    metrics, summary = read(trained, "metrics.json"), read(trained, "evaluation/summary.json")
    assert list(metrics) == ["test", "input", "dcp", "stage1", "stage2"]
    assert min(metrics[stage]["psnr"] for stage in ("stage1", "stage2")) > metrics["input"]["psnr"] + 5
    assert summary["validation"][summary["selected"]] == max(summary["validation"].values())
    assert metrics["test"] == metrics[summary["selected"]]


@pytest.mark.parametrize(("crippled", "shipped"), [("train_stage1", "stage2"), ("train_stage2", "stage1")])
def test_the_shipped_model_is_the_one_that_was_scored(trained, tmp_path, crippled, shipped):
    folder = shutil.copytree(trained, tmp_path / "copy")
    run_stages(folder, tiny(f"{crippled}.steps=1"), crippled, crippled)
    run_stages(folder, tiny(), "evaluate")
    assert read(folder, "evaluation/summary.json")["selected"] == shipped
    tests = [
        folder / row["hazy"] for row in read_table(folder / "artifacts/split/manifest.csv") if row["split"] == "test"
    ]
    assert not convert(
        {path: tmp_path / "out" / path.name for path in tests}, Dehazer.load(folder / "artifacts/model"), ""
    )
    scores = score_files(tmp_path / "out", folder / "data/clear", tiny().evaluate)
    assert {name: scores[name] for name in ("psnr", "ssim")} == pytest.approx(read(folder, "metrics.json")["test"])


def test_pseudo_pairs_go_both_ways(trained, cache):
    pairs = Store(trained / "artifacts/pseudo/pairs")
    assert len(pairs) == len(cache.clear) + len(cache.hazy) == 12
    for side, store in enumerate((cache.clear, cache.hazy)):
        for index in range(len(store)):
            [pair] = [pairs[i] for i in range(12) if torch.equal(pairs[i][side], store[index][0])]
            assert pair[1].mean() > pair[0].mean() + 0.2


def test_training_never_opens_a_test_image_and_pairs_alone_are_enough(tmp_path):
    write_pairs(tmp_path / "data", range(10))
    params = tiny("codec.kind=vqgan", "codec.training.steps=4", "codec.training.crop=4", "train_stage1.em_rounds=1")
    run_stages(tmp_path, params, last="split")
    for row in read_table(tmp_path / "artifacts/split/manifest.csv"):
        if row["split"] == "test":
            (tmp_path / row["hazy"]).unlink()
            (tmp_path / row["clear"]).unlink()
    run_stages(tmp_path, params, "codec", "train_stage2")
    assert len(Store(tmp_path / "artifacts/pseudo/pairs")) == 2 * len(
        LatentCache(tmp_path / "artifacts/latents").paired
    )


@pytest.mark.parametrize("count", [2, 20])
def test_any_number_of_shards_gives_the_same_bytes(trained, tmp_path, count):
    params, artifacts = tiny("pseudo_label.steps=3", "pseudo_label.stochastic=true"), trained / "artifacts"

    def run(out, shard):
        inputs = {"training_set": artifacts / "split/training.csv", "codec": artifacts / "codec"}
        cache_latents.run(params.cache_latents, **inputs, data=trained / "data", latents=out, shard=shard)
        inputs = {"latents": artifacts / "latents", "stage1": artifacts / "stage1"}
        pseudo_label.run(params.pseudo_label, params.bridge, **inputs, pseudo=out, shard=shard)
        return out

    join_shards([run(tmp_path / str(number), Shard(number, count)) for number in range(count)], tmp_path / "joined")
    assert contents(tmp_path / "joined") == contents(run(tmp_path / "whole", Shard(0, 1)))


def test_the_paper_preset_runs_at_a_small_size_and_its_model_needs_no_source(tmp_path):
    write_pairs(tmp_path / "data", range(10))
    save_autoencoder(tmp_path / "source/vqvae", "VQModel")
    small = ["codec.working_size=null", "restore.steps=3", "train_stage1.steps=2", "train_stage2.steps=2"]
    windows = [f"{section}.{size}" for section in ("restore", "pseudo_label") for size in ("window=8", "stride=6")]
    settings = [*TINY, *small, *windows, "split.protocol=paper", f"codec.source={tmp_path / 'source'}"]
    run_stages(tmp_path, preset("paper", settings))
    shutil.rmtree(tmp_path / "source")
    assert Dehazer.load(tmp_path / "artifacts/model")(torch.rand(3, 37, 41)).shape == (3, 37, 41)
