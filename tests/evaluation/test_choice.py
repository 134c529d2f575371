from statistics import stdev

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emb3dm.evaluation.choice import chosen_stage
from emb3dm.evaluation.intervals import standard_error

SCORES = st.lists(st.floats(10, 50), min_size=1, max_size=30)


def chosen(scores, leads, scenes=None):
    ratios = {"stage1": [sum(both) for both in zip(scores, leads, strict=True)], "stage2": scores}
    return chosen_stage(ratios, scenes or range(len(scores)))


@pytest.mark.parametrize(
    ("leads", "stage"), [([0, 0, 0, 0], "stage2"), ([4, -2, 1, -1], "stage2"), ([4, -1, 1, 1], "stage1")]
)
def test_stage_1_must_lead_by_a_standard_error(leads, stage):
    assert chosen([20, 25, 30, 35], leads) == stage


def test_more_pairs_of_the_same_scenes_do_not_make_a_lead_surer():
    scores, leads = [20, 25, 30, 35] * 10, [4, -2, 1, -1] * 10
    assert chosen(scores, leads) == "stage1"
    assert chosen(scores, leads, "abcd" * 10) == "stage2"


def test_the_pairs_of_a_single_scene_still_set_a_margin():
    assert chosen([20, 25, 30, 35], [4, -2, 1, -1], "aaaa") == "stage2"


@given(st.lists(st.floats(-9, 9), min_size=2, max_size=30), st.integers(1, 5))
def test_the_standard_error_is_that_of_the_scenes_however_often_each_is_repeated(values, copies):
    error = standard_error(values * copies, [*range(len(values))] * copies)
    assert error == pytest.approx(stdev(values) / len(values) ** 0.5, abs=1e-9)


@given(SCORES, st.floats(0.01, 5))
def test_a_steady_lead_decides_however_the_images_differ(scores, lead):
    assert chosen(scores, [lead] * len(scores)) == "stage1"
    assert chosen(scores, [-lead] * len(scores)) == "stage2"
