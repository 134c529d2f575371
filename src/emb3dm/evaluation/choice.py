"""Which stage to ship."""

from collections.abc import Mapping, Sequence
from statistics import fmean, stdev


def chosen_stage(ratios: Mapping[str, Sequence[float]]) -> str:
    """Given each stage's PSNR on each validation pair: stage 2, unless stage 1 leads by more than a standard error.

    Stage 2 trains longer and on more images, so a smaller lead is more often chance than not.
    """
    leads = [first - second for first, second in zip(ratios["stage1"], ratios["stage2"], strict=True)]
    error = stdev(leads) / len(leads) ** 0.5 if len(leads) > 1 else 0
    return "stage1" if fmean(leads) > error else "stage2"
