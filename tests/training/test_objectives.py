import copy

import pytest
import torch

from emb3dm.data.store import Store, write_store
from emb3dm.training.bridging import BridgeObjective
from emb3dm.training.stage1 import Stage1Objective
from emb3dm.training.stage2 import Stage2Objective
from tests.helpers import randomised, tiny


def stage1(cache, *settings):
    params = tiny(*settings)
    return Stage1Objective(params.train_stage1, params.network, params.bridge, cache)


def test_timesteps_lie_on_the_edges_with_weight_on_the_corners(cache):
    objective = stage1(cache, "train_stage1.corner_share=0.5", "train_stage1.dehaze_share=0.75")
    batch = objective.batch(0, 0, range(1000))
    steps = batch["steps"]
    assert ((steps == 0).sum(1) == 1).all()
    assert float((steps.amax(1) == 1000).float().mean()) == pytest.approx(0.5, abs=0.05)
    assert float((steps[:, 1] == 0).float().mean()) == pytest.approx(0.75, abs=0.05)
    variance = 2 * steps / 1000 * (1 - steps / 1000)
    torch.testing.assert_close(batch["noise"].square().mean((2, 3, 4)), variance, rtol=0.3, atol=0)


def test_the_set_share_of_dehazing_crops_has_no_haze(cache):
    objective = stage1(cache, "train_stage1.clear_share=0.5")
    batch = objective.batch(0, 0, range(400))
    hazeless, dehazing = objective.augmented(batch).diff(dim=1).flatten(1).eq(0).all(1), batch["steps"][:, 0] > 0
    assert float(hazeless[dehazing].float().mean()) == pytest.approx(0.5, abs=0.1) and not hazeless[~dehazing].any()


def augmented_only_by(cache, *settings):
    keys = ("transplant_share", "density_jitter", "airlight_jitter", "clear_share", "few_scenes", "relight_share")
    objective = stage1(cache, *(f"train_stage1.{key}=0" for key in (*keys, "overlay_share")), *settings)
    batch = objective.batch(0, 0, range(50))
    return batch["pair"], objective.augmented(batch)


def test_with_every_share_at_zero_the_pairs_are_as_cached(cache):
    cached, augmented = augmented_only_by(cache)
    assert torch.equal(augmented, cached)


def test_both_sides_of_a_pair_get_the_same_new_light(cache):
    cached, augmented = augmented_only_by(cache, "train_stage1.relight_share=1")
    gains = (augmented[:, :, :3] + 1).mean((3, 4)) / (cached[:, :, :3] + 1).mean((3, 4))
    torch.testing.assert_close(gains[:, 0], gains[:, 1], atol=0.01, rtol=0)
    assert gains.mean() < 0.85 and gains.std(2).mean() > 0.02


@pytest.mark.parametrize("setting", ["density_jitter=0.3", "airlight_jitter=0.05"])
def test_jitter_moves_the_haze_both_ways_and_leaves_the_scene(cache, setting):
    cached, augmented = augmented_only_by(cache, f"train_stage1.{setting}")
    change = (augmented - cached)[:, :, :3].mean((2, 3, 4))
    assert not change[:, 0].any() and change[:, 1].min() < -0.02 < 0.02 < change[:, 1].max()


def test_only_the_crops_that_drew_another_scene_get_one(cache):
    objective = stage1(cache, "train_stage1.relight_share=0", "train_stage1.overlay_share=0")
    batch = objective.batch(0, 0, range(200))
    changed = (objective.augmented(batch)[:, 0] != batch["pair"][:, 0]).flatten(1).any(1)
    assert torch.equal(changed, batch["moved"] > 0) and 60 < changed.sum() < 140


def test_scarcity_counts_scenes(cache):
    shared = copy.copy(cache)
    for shared.scenes, scarcity in ((5, 1), (50, 0.4)):
        assert stage1(shared, "train_stage1.few_scenes=20").scarcity == scarcity


def test_the_printed_rule_never_draws_a_known_image(cache):
    steps = stage1(cache, "train_stage1.timesteps=independent").batch(0, 0, range(500))["steps"]
    assert steps.min() >= 1 and abs(float(steps.T.corrcoef()[0, 1])) < 0.15


def test_a_batch_is_the_same_however_it_is_shared(cache):
    whole, *parts = (stage1(cache).batch(3, 9, members) for members in (range(4), range(2), range(2, 4)))
    assert all(torch.equal(whole[key], torch.cat([part[key] for part in parts])) for key in whole)


def test_em_rounds_alternate_directions_each_with_a_fresh_teacher(cache):
    objective, phases = stage1(cache, "train_stage1.em_rounds=2"), []
    averaged = copy.deepcopy(objective.model)
    for step in range(16):
        next(averaged.parameters()).data.fill_(step)
        objective.begin(step, 16, averaged)
        if objective.learning:
            phases.append((step, objective.learning, int(next(objective.teacher.parameters()).max())))
    assert phases == [(step, "haze" if step // 2 % 2 else "dehaze", step // 2 * 2) for step in range(8, 16)]


@pytest.mark.parametrize(("step", "made", "direction"), [(2, 1, "haze"), (3, 0, "dehaze")])
def test_the_teacher_makes_the_input_side_of_an_em_pair(cache, step, made, direction):
    objective = stage1(cache, "train_stage1.em_rounds=1", "train_stage1.em_real_share=0")
    teacher = randomised(copy.deepcopy(objective.model))
    objective.begin(step, 4, teacher)
    batch = objective.batch(0, step, range(4))
    assert (batch["steps"][:, made] == 0).all()
    pair, known = batch["pair"].clone(), batch["pair"][:, 1 - made]
    pair[:, made] = teacher.towards(direction)(known, known, 1000)
    torch.testing.assert_close(objective(batch), BridgeObjective.forward(objective, {**batch, "pair": pair}))


@pytest.mark.parametrize("share", [0, 0.5])
def test_stage_2_mixes_in_the_set_share_of_real_pairs(cache, tmp_path, share):
    write_store(tmp_path / "pseudo", [torch.full((2, cache.channels, 8, 8), 7.0)])
    params = tiny(f"train_stage2.real_share={share}", "train_stage2.faded_share=0")
    objective = Stage2Objective(params.train_stage2, params.network, params.bridge, cache, Store(tmp_path / "pseudo"))
    real = objective.batch(0, 0, range(400))["pair"][:, 0, 0, 0, 0] != 7
    assert float(real.float().mean()) == pytest.approx(share, rel=0.15)
