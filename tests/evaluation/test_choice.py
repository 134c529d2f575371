import pytest
from hypothesis import given
from hypothesis import strategies as st

from emb3dm.evaluation.choice import chosen_stage

SCORES = st.lists(st.floats(10, 50), min_size=1, max_size=30)


def chosen(scores, leads):
    return chosen_stage({"stage1": [sum(both) for both in zip(scores, leads, strict=True)], "stage2": scores})


@pytest.mark.parametrize(
    ("leads", "stage"), [([0, 0, 0, 0], "stage2"), ([4, -2, 1, -1], "stage2"), ([4, -1, 1, 1], "stage1")]
)
def test_stage_1_must_lead_by_a_standard_error(leads, stage):
    assert chosen([20, 25, 30, 35], leads) == stage


@given(SCORES, st.floats(0.01, 5))
def test_a_steady_lead_decides_however_the_images_differ(scores, lead):
    assert chosen(scores, [lead] * len(scores)) == "stage1"
    assert chosen(scores, [-lead] * len(scores)) == "stage2"
