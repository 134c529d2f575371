"""Which stage to ship."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from emb3dm.evaluation.intervals import standard_error

ONE_PAIRS_ERROR = 2.0
"""About how many dB the lead varies between pairs, which a single pair cannot show."""


def chosen_stage(ratios: Mapping[str, Sequence[float]], scenes: Sequence[str]) -> str:
    """Given each stage's PSNR on each validation pair: stage 2, unless stage 1 leads by more than a standard error.

    Stage 2 trains longer and on more images, so a smaller lead is more often chance than not.
    """
    leads = [first - second for first, second in zip(ratios["stage1"], ratios["stage2"], strict=True)]
    margin = standard_error(leads, scenes) if len(leads) > 1 else ONE_PAIRS_ERROR
    return "stage1" if fmean(leads) > margin else "stage2"
