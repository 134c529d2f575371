import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from emb3dm.codecs.pool import PoolCodec
from emb3dm.data.store import Store, write_store
from emb3dm.training.augment import behind
from emb3dm.training.foregrounds import lacks_foregrounds, silhouette
from tests.training.test_objectives import augmented_only_by, stage1


@given(st.integers(0, 4), st.booleans(), st.integers(0, 1000))
def test_covering_the_statistics_equals_covering_the_pixels(columns, extremes, seed):
    codec = PoolCodec(4, extremes)
    # Each column of a cell is the same, so that any part of it has the statistics of the whole.
    scene, front = torch.rand(2, 1, 3, 8, 2, generator=torch.Generator().manual_seed(seed)).repeat_interleave(4, -1)
    covered = torch.where(torch.arange(8) % 4 < columns, front, scene)
    result = behind(codec.encode(scene), codec.encode(front), torch.full((1, 1, 2, 2), columns / 4))
    torch.testing.assert_close(result, codec.encode(covered), atol=2e-3, rtol=0)


@given(st.integers(0, 1000))
def test_a_silhouette_is_the_darker_and_smaller_part(seed):
    rng = np.random.default_rng(seed)
    front = np.concatenate([rng.uniform(-1, 1, (1, 36, 36)).repeat(3, 0), np.zeros((3, 36, 36))])
    cover = silhouette(front, rng)
    assert 0.02 < cover.mean() < 0.42 and np.average(front[0], weights=cover) < -0.2


def with_photos(cache, folder, photos=20, in_front=10, pairs_in_front=None):
    """The cache, with grey unpaired photos of which some have a black thing in front of the haze."""

    def store(name, count, dark, sides):
        images = torch.full((count, 1, 3, 48, 48), 0.6)
        images[:dark, ..., :8, :8] = 0
        latents = (PoolCodec(4, extremes=True).encode(image).repeat(sides, 1, 1, 1) for image in images)
        write_store(folder / name, (latent for latent in latents for _ in range(cache.variants)))
        return Store(folder / name)

    changed = copy.copy(cache)
    changed.hazy = store("hazy", photos, in_front, 1)
    if pairs_in_front is not None:
        changed.paired = store("paired", 10, pairs_in_front, 2)
    return changed


@pytest.mark.parametrize(
    ("photos", "in_front", "pairs_in_front", "lacks"),
    [(20, 5, 0, True), (20, 4, 0, False), (0, 0, 0, False), (20, 10, 5, False), (20, 10, 4, True), (300, 5, 0, False)],
)
def test_foregrounds_are_learnt_if_the_photos_have_more_than_the_pairs(
    cache, tmp_path, photos, in_front, pairs_in_front, lacks
):
    assert lacks_foregrounds(with_photos(cache, tmp_path, photos, in_front, pairs_in_front)) == lacks


def test_a_foreground_is_clear_and_the_haze_behind_it_is_thicker(cache, tmp_path):
    cached, augmented = augmented_only_by(with_photos(cache, tmp_path), "train_stage1.foreground_share=1")
    before, after = (pairs.diff(dim=1)[:, 0, :3].mean(1).flatten(1) for pairs in (cached, augmented))
    changed = (after != before).any(1) & after.any(1)
    assert changed.sum() > 20 and before.min() > 0.05
    assert (after.abs().amin(1) < 0.1 * before.mean(1))[changed].float().mean() > 0.9
    assert (after / before).amax(1)[changed].min() > 1.1


@pytest.mark.parametrize(("in_front", "share", "clear"), [(10, 0.3, 0.22), (0, 0, 0.12)])
def test_only_dehazing_gets_foregrounds_and_more_clear_crops(cache, tmp_path, capsys, in_front, share, clear):
    objective = stage1(with_photos(cache, tmp_path, in_front=in_front), "train_stage1.foreground_share=0.3")
    assert ("foreground_share applies" in capsys.readouterr().out) == bool(share)
    batch = objective.batch(0, 0, range(1000))
    dehazing, has_one = batch["steps"][:, 0] > 0, (batch.get("depth", torch.ones(1000, 1)) != 1).flatten(1).any(1)
    hazeless = objective.augmented(batch).diff(dim=1).flatten(1).eq(0).all(1)
    assert float(has_one[dehazing].float().mean()) == pytest.approx(share, abs=0.04) and not has_one[~dehazing].any()
    assert float(hazeless[dehazing].float().mean()) == pytest.approx(clear, abs=0.04)
