import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emb3dm.config.schema import Promote
from emb3dm.evaluation.intervals import interval
from emb3dm.registry.gate import Measurements, judge

SCENES = list("abcdefgh")
PSNR = np.linspace(20, 27, 8)


def measured(gain=0.0, ssim=0.9, milliseconds=100.0):
    return Measurements(list(PSNR + gain), [ssim] * 8, [milliseconds] * 8)


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        (measured(), "promote.min_gain"),
        (measured(np.array([0, 3, -2, 3, -2, 3, -2, 0])), "promote.min_gain"),
        (measured(1, ssim=0.89), "promote.max_ssim_drop"),
        (measured(np.array([-1.5, 4, 4, 4, 4, 4, 4, 4])), "promote.max_worst_drop"),
        (measured(1, milliseconds=200), "promote.max_slowdown"),
    ],
)
def test_each_guard_refuses_alone(new, cause):
    decision = judge(new, measured(), SCENES, False, Promote())
    assert decision.verdict == "refused" and cause in decision.reason and decision.reason.count("promote.") == 1


def test_a_small_steady_gain_passes_because_the_interval_is_paired():
    assert judge(measured(0.1), measured(), SCENES, False, Promote()).verdict == "promoted"
    assert judge(measured(0.1), measured(), SCENES, False, Promote(min_gain=0.2)).verdict == "refused"


@pytest.mark.parametrize(("gain", "verdict"), [(0.1, "promoted"), (0, "refused")])
def test_a_first_model_need_only_beat_the_input(gain, verdict):
    assert judge(measured(gain, 0.1, 1e6), measured(), SCENES, True, Promote()).verdict == verdict


@given(st.lists(st.tuples(st.floats(-50, 50), st.sampled_from(SCENES)), min_size=1, max_size=30), st.floats(-9, 9))
def test_an_interval_lies_among_the_values_and_moves_with_them(rows, shift):
    values, scenes = zip(*rows, strict=True)
    low, high = interval(values, scenes)
    assert min(values) - 1e-9 <= low <= high <= max(values) + 1e-9
    assert interval(np.add(values, shift), scenes) == pytest.approx((low + shift, high + shift), abs=1e-6)


def test_more_images_of_the_same_scenes_add_no_confidence():
    values = np.random.default_rng(0).normal(size=8)
    [few], [repeated] = np.diff(interval(values, SCENES)), np.diff(interval(np.tile(values, 20), SCENES * 20))
    assert repeated == pytest.approx(few, rel=0.1) and few == pytest.approx(2 * 1.96 * values.std() / 8**0.5, rel=0.1)
