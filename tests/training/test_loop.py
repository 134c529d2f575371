import pytest
import torch

from emb3dm.config.schema import Training
from emb3dm.errors import UserError
from emb3dm.training.loop import planned_steps, train
from emb3dm.training.stage1 import Stage1Objective
from tests.helpers import tiny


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


def test_the_averaged_weights_with_the_best_score_are_kept(cache):
    objective, config = stage1(cache)
    scores, seen = iter([1.0, 5.0, 2.0, 4.0, 3.0]), []

    def validate(model, device):
        assert model is not objective.model
        seen.append({name: weight.clone() for name, weight in model.state_dict().items()})
        return next(scores)

    objective.validate = validate
    train("stage", objective, config)
    torch.testing.assert_close(objective.model.state_dict(), seen[1], rtol=0, atol=0)


def test_divergence_stops_the_run_and_names_the_setting(cache, tmp_path):
    objective, config = stage1(cache, "train_stage1.learning_rate=1e6")
    with pytest.raises(UserError, match=r"diverged.*train_stage1\.learning_rate"):
        train("train_stage1", objective, config, str(tmp_path / "checkpoint"))
    assert not (tmp_path / "checkpoint").exists()
