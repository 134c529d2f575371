from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from emb3dm.config.schema import Split
from emb3dm.data.duplicates import SIDE, look, neighbours
from emb3dm.data.pixels import to_batch
from emb3dm.data.samples import Sample
from emb3dm.data.splits import split
from emb3dm.errors import UserError
from tests.helpers import hazed, scene


def view(number):
    return np.random.default_rng(number).bytes(32).hex()


def pair(number, version=0, name=None, like=None):
    name, looks = name or f"s{number}", view(number if like is None else like)
    hazy = f"hazy/{name}_{version}"
    return Sample("", name, hazy, f"clear/{name}", f"h{number}.{version}", f"c{number}", looks, looks)


def scenes(outcome, *splits):
    return {sample.scene for sample in outcome.samples if sample.split in splits}


def counts(outcome):
    return Counter(sample.split for sample in outcome.samples)


def test_the_papers_protocol():
    outcome = split([pair(number // 10, number % 10) for number in range(500)], Split(protocol="paper"))
    unpaired = [sample for sample in outcome.samples if sample.split == "unpaired"]
    assert [counts(outcome)[name] for name in ("test", "val", "paired")] == [50, 22, 203]
    assert sum(bool(sample.hazy) for sample in unpaired) == 225
    assert all(bool(s.hazy) == bool(s.hazy_sha256) != bool(s.clear) == bool(s.clear_sha256) for s in unpaired)


@pytest.mark.parametrize("side", ["hazy", "clear"])
def test_one_side_of_the_unpaired_share_can_be_kept(side):
    outcome = split([pair(number) for number in range(40)], Split(paired_fraction=0.5, unpaired_side=side))
    assert [bool(getattr(s, side)) for s in outcome.samples if s.split == "unpaired"] == [True] * 18


@pytest.mark.parametrize(("size", "expected"), [(10, [1, 1, 8]), (45, [4, 4, 37]), (500, [50, 45, 405])])
def test_default_sizes(size, expected):
    found = counts(split([pair(number) for number in range(size)], Split()))
    assert [found[name] for name in ("test", "val", "paired")] == expected and not found["unpaired"]


@given(st.lists(st.integers(1, 6), min_size=3, max_size=30), st.integers(0, 99), st.floats(0.01, 1))
def test_a_scene_and_its_duplicates_stay_together(versions, seed, fraction):
    samples = [pair(number, version) for number, count in enumerate(versions) for version in range(count)]
    copies = [pair(100 + number, like=number) for number in range(len(versions))]
    outcome = split(samples + copies, Split(seed=seed, paired_fraction=fraction))
    places = {(sample.hazy_look or sample.clear_look, sample.split) for sample in outcome.samples}
    assert len(places) == len(versions)
    assert all(counts(outcome)[name] for name in ("test", "val", "paired"))


@given(st.permutations(range(40)), st.integers(0, 99))
def test_adding_images_never_moves_a_scene(order, seed):
    history, test, training = [], set(), set()
    for size in (5, 6, 14, 40):
        outcome = split([pair(number) for number in order[:size]], Split(seed=seed), history)
        assert test <= scenes(outcome, "test") and training <= scenes(outcome, "paired", "val")
        history, test, training = outcome.history, scenes(outcome, "test"), scenes(outcome, "paired", "val")
    assert len(test) == 4


@pytest.fixture
def first():
    samples = [pair(number) for number in range(20)]
    outcome = split(samples, Split())
    test, training = (int(min(scenes(outcome, name))[1:]) for name in ("test", "paired"))
    return samples, outcome, test, training


def test_an_image_that_would_link_the_two_sides_is_set_aside(first):
    samples, before, test, training = first
    link = pair(99, name=f"s{training}", like=test)
    after = split([link, *samples], Split(), before.history)
    assert [sample for sample, _ in after.set_aside] == [link] and after.samples == before.samples


def test_an_unpaired_photo_of_a_test_scene_is_set_aside(first):
    samples, before, test, training = first
    photos = [pair(98, like=test).only("hazy"), pair(99, like=training).only("clear")]
    after = split(samples + photos, Split(), before.history)
    assert [sample.hazy for sample, _ in after.set_aside] == [photos[0].hazy]
    assert [sample.clear for sample in after.samples if sample.split == "unpaired"] == [photos[1].clear]


def test_a_deleted_test_scene_is_still_test_when_it_returns_under_another_name(first):
    samples, before, test, _ = first
    without = [sample for sample in samples if sample.scene != f"s{test}"] + [pair(n) for n in range(30, 40)]
    history = split(without, Split(), before.history).history
    assert "s99" in scenes(split([*without, pair(99, like=test)], Split(), history), "test")


def test_the_seed_chooses_the_split():
    samples = [pair(number) for number in range(50)]
    tests = [
        scenes(split(order, Split(seed=seed)), "test")
        for order, seed in ((samples, 0), (samples[::-1], 0), (samples, 1))
    ]
    assert tests[0] == tests[1] != tests[2]


def test_too_few_scenes():
    with pytest.raises(UserError, match="2 different scenes"):
        split([pair(number % 2, number) for number in range(12)], Split())


def test_looks_survive_resizing_and_haze():
    images = [scene(1), np.array(Image.fromarray(scene(1)).resize((200, 150))), hazed(scene(1), 1.5), scene(2)]
    samples = [
        Sample(scene=str(i), hazy_look=look(to_batch(torch.from_numpy(image), (SIDE, SIDE))[0]))
        for i, image in enumerate(images)
    ]
    assert [set(linked) for linked in neighbours(samples, samples)] == [{0, 1, 2}] * 3 + [{3}]


@pytest.mark.parametrize("turn", Image.Transpose)
def test_looks_survive_mirrors_and_quarter_turns(turn):
    images = [scene(1), np.array(Image.fromarray(hazed(scene(1))).transpose(turn)), scene(2)]
    samples = [Sample(hazy_look=look(to_batch(torch.from_numpy(image), (SIDE, SIDE))[0])) for image in images]
    assert [set(linked) for linked in neighbours(samples, samples)] == [{0, 1}, {0, 1}, {2}]


@given(st.permutations(range(20)), st.integers(15, 20))
def test_pictures_that_are_saved_again_under_each_others_names_keep_their_sides(order, count):
    def sides(outcome):
        return {(sample.hazy_look, sample.split == "test") for sample in outcome.samples}

    before = split([pair(number) for number in range(20)], Split())
    test = {number for number in range(20) if f"s{number}" in scenes(before, "test")}
    kept = [number for place, number in enumerate(order) if place < count or number in test]
    again = [pair(100 + number, name=f"s{place}", like=number) for place, number in enumerate(kept)]
    after = split(again, Split(), before.history)
    assert sides(after) <= sides(before) and len(scenes(after, "test", "val", "paired")) == len(kept)
    assert split(again, Split(), after.history).samples == after.samples


def test_a_picture_that_is_replaced_under_its_name_keeps_its_side(first):
    samples, before, test, _ = first
    others = [sample for sample in samples if sample.scene != f"s{test}"]
    after = split([*others, pair(99, name=f"s{test}")], Split(), before.history)
    assert scenes(after, "test") == scenes(before, "test")


@given(st.integers(0, 99), st.sampled_from(["scene", "paper"]), st.sampled_from(["", "train", "val"]))
def test_a_pair_of_identical_files_is_set_aside_and_changes_nothing_else(seed, protocol, part):
    samples, config = [pair(number) for number in range(5)], Split(seed=seed, protocol=protocol)
    twin = replace(pair(9), split=part, hazy_sha256="c9")
    outcome = split([twin, *samples], config)
    assert outcome.set_aside == [(twin, "its hazy and clear files are identical")]
    assert outcome.samples == split(samples, config).samples


def test_too_few_scenes_are_traced_to_the_pairs_that_were_set_aside():
    twins = [replace(pair(number), hazy_sha256=f"c{number}") for number in range(4)]
    with pytest.raises(UserError, match=r"(?s)show 0 different scenes.*4 set aside.*files are identical"):
        split(twins, Split())


def test_a_given_test_part_keeps_a_pair_of_identical_files():
    twin = replace(pair(9), split="test", hazy_sha256="c9")
    assert twin in split([twin, *map(pair, range(5))], Split()).samples
