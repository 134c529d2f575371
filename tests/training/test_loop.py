import re
import shutil
import sys

import pytest
import torch

from emb3dm.config.schema import Training
from emb3dm.errors import UserError
from emb3dm.training.checkpoint import load_checkpoint
from emb3dm.training.loop import planned_steps, train
from emb3dm.training.stage1 import Stage1Objective
from tests.helpers import ROOT, shell, tiny


def stage1(cache, *settings):
    params = tiny("train_stage1.steps=24", "train_stage1.validate_every=5", *settings)
    return Stage1Objective(params.train_stage1, params.network, params.bridge, cache), params.train_stage1


def test_length_follows_the_data_and_the_parameters():
    config = Training(steps=1000, max_epochs=10, batch_size=4)
    assert [planned_steps(config, images) for images in (9, 5000)] == [23, 1000]
    assert planned_steps(Training(steps=1000, max_epochs=None), 1) == 1000


@pytest.mark.parametrize("rounds", [0, 2])
def test_a_resumed_run_ends_with_the_same_weights(cache, tmp_path, rounds):
    def interrupt(step, loss, score):
        if step == 20:
            raise KeyboardInterrupt

    (alone, config), (first, _), (second, _) = (stage1(cache, f"train_stage1.em_rounds={rounds}") for _ in range(3))
    history, logged = train("alone", alone, config), []
    with pytest.raises(KeyboardInterrupt):
        train("first", first, config, str(tmp_path / "checkpoint"), interrupt)
    assert (
        train("second", second, config, str(tmp_path / "checkpoint"), lambda step, *_: logged.append(step)) == history
    )
    assert logged == [24]
    torch.testing.assert_close(second.state_dict(), alone.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(("images", "kept"), [(100, 1), (1, 3)])
def test_the_latest_averaged_weights_within_chance_of_the_best_score_are_kept(cache, images, kept):
    objective, config = stage1(cache)
    scores, seen, objective.validation_images = iter([1.0, 5.0, 2.0, 4.5, 3.0]), [], images

    def validate(model, device):
        assert model is not objective.model
        seen.append({name: weight.clone() for name, weight in model.state_dict().items()})
        return next(scores)

    objective.validate = validate
    train("stage", objective, config)
    torch.testing.assert_close(objective.model.state_dict(), seen[kept], rtol=0, atol=0)


@pytest.mark.parametrize("rate", ["1.0", "1e6"])
def test_divergence_stops_the_run_and_names_the_setting(cache, tmp_path, rate):
    objective, config = stage1(cache, f"train_stage1.learning_rate={rate}")
    with pytest.raises(UserError, match=r"diverged.*train_stage1\.learning_rate"):
        train("train_stage1", objective, config, str(tmp_path / "checkpoint"))
    assert not (tmp_path / "checkpoint").exists()


@pytest.mark.parametrize("value", [torch.nan, 50.0])
def test_a_late_divergence_keeps_the_last_good_checkpoint(cache, tmp_path, value):
    objective, config = stage1(cache)
    objective.begin = lambda step, *_: step == 12 and list(objective.parameters())[-1].data.fill_(value)
    with pytest.raises(UserError, match="diverged before step 15"):
        train("train_stage1", objective, config, str(tmp_path / "checkpoint"))
    progress, parts = load_checkpoint(str(tmp_path / "checkpoint"))
    assert progress.step == 10 and all(values.isfinite().all() for part in parts.values() for values in part.values())
    (tmp_path / "checkpoint").write_bytes(b"cut")
    with pytest.raises(UserError, match="checkpoint is damaged"):
        train("train_stage1", objective, config, str(tmp_path / "checkpoint"))


def test_a_step_reads_no_value_back_from_the_device(cache):
    """On a GPU, each such read would wait for all queued work. So their number must not grow with the steps."""

    def reads(steps):
        objective, config = stage1(cache, f"train_stage1.steps={steps}", "train_stage1.validate_every=99")
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            train("stage", objective, config)
        events = [event for event in profile.events() if event.name in ("aten::item", "aten::nonzero")]
        # The fused AdamW reads its step counts in its CPU kernel only.
        return sum(event.cpu_parent is None or "_fused_adamw" not in event.cpu_parent.name for event in events)

    assert reads(2) == reads(6) > 0


@pytest.mark.parametrize("compiler", [None, "no-such-compiler"])
def test_compiled_training_follows_eager_and_needs_no_compiler(trained, compiler):
    script = f"""
from pathlib import Path
from emb3dm.data.cache import LatentCache
from tests.training.test_loop import stage1, train
for start in (1, "null"):
    settings = "network.multipliers=[1]", "train_stage1.steps=5", f"train_stage1.compile_from={{start}}"
    objective, config = stage1(LatentCache(Path({str(trained)!r}, "artifacts/latents")), *settings)
    print("loss", train("stage", objective, config)[-1][1])
"""
    without = {"CXX": compiler, "CUDA_VISIBLE_DEVICES": ""}  # a GPU's kernels need no C++ compiler
    printed = shell(sys.executable, "-c", script, cwd=ROOT, **(without if compiler else {}))
    compiled, eager = map(float, re.findall(r"^loss (\S+)$", printed, re.MULTILINE))
    assert compiled == pytest.approx(eager, rel=1e-3)
    assert ("is not compiled" in printed) == bool(compiler or not shutil.which("g++"))
