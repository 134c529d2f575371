"""Which stage to ship."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from emb3dm.evaluation.intervals import standard_error


def chosen_stage(ratios: Mapping[str, Sequence[float]], scenes: Sequence[str]) -> str:
    """Given each stage's PSNR on each validation pair: stage 2, unless stage 1 leads by more than a standard error.

    Stage 2 trains longer and on more images, so a smaller lead is more often chance than not.
    """
    leads = [first - second for first, second in zip(ratios["stage1"], ratios["stage2"], strict=True)]
    return "stage1" if fmean(leads) > standard_error(leads, scenes) else "stage2"
