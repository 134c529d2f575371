"""Whether a challenger's measurements earn it the champion's place."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from emb3dm.config.schema import Promote
from emb3dm.evaluation.intervals import interval
from emb3dm.registry.versions import Decision

TIMING_NOISE_MS = 5


@dataclass
class Measurements:
    """One value for each held-out pair."""

    psnr: list[float] = field(default_factory=list)
    ssim: list[float] = field(default_factory=list)
    milliseconds: list[float] = field(default_factory=list)

    def summary(self) -> dict[str, float]:
        return {
            "psnr": float(np.mean(self.psnr)),
            "ssim": float(np.mean(self.ssim)),
            "worst_psnr": min(self.psnr),
            "milliseconds": float(np.median(self.milliseconds)),
        }


def too_few(scenes: int, first: bool, config: Promote) -> str | None:
    if scenes >= (1 if first else config.min_pairs):
        return None
    needed = "at least 1 is needed" if first else f"promote.min_pairs is {config.min_pairs}"
    return f"held-out scenes that no contender has trained on: {scenes}, and {needed}; name more with --data"


def judge(new: Measurements, old: Measurements, scenes: Sequence[str], first: bool, config: Promote) -> Decision:
    """`old` is the champion or, for a `first` model, the hazy input."""
    ours, theirs = new.summary(), old.summary()
    gain = ours["psnr"] - theirs["psnr"]
    low, high = interval(np.subtract(new.psnr, old.psnr).tolist(), scenes, config.confidence)
    figures: dict[str, Any] = {"gain": gain, "gain_interval": [low, high], "challenger": ours}
    figures["input" if first else "champion"] = theirs
    result = f"{ours['psnr']:.2f} dB against the {'hazy input' if first else 'champion'}'s {theirs['psnr']:.2f} dB"
    if first:
        return Decision("promoted" if gain > 0 else "refused", result, figures)

    result += f", a gain of {gain:+.2f} dB ({config.confidence:.0%} interval {low:+.2f} to {high:+.2f})"
    guards = {
        f"the interval does not lie above promote.min_gain ({config.min_gain:g})": low > config.min_gain,
        f"SSIM falls from {theirs['ssim']:.4f} to {ours['ssim']:.4f} (promote.max_ssim_drop)": (
            ours["ssim"] >= theirs["ssim"] - config.max_ssim_drop
        ),
        f"the worst image falls from {theirs['worst_psnr']:.2f} to {ours['worst_psnr']:.2f} dB "
        "(promote.max_worst_drop)": ours["worst_psnr"] >= theirs["worst_psnr"] - config.max_worst_drop,
        f"latency rises from {theirs['milliseconds']:.0f} to {ours['milliseconds']:.0f} ms (promote.max_slowdown)": (
            ours["milliseconds"] <= theirs["milliseconds"] * config.max_slowdown + TIMING_NOISE_MS
        ),
    }
    failed = [cause for cause, passed in guards.items() if not passed]
    return Decision("refused" if failed else "promoted", "; ".join([result, *failed]), figures)
