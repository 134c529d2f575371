"""Timing on a noisy machine, on the CPU or a GPU."""

import time
from collections.abc import Callable, Mapping
from statistics import median

import torch


def milliseconds(works: Mapping[str, Callable[[], object]], rounds: int = 5, repeats: int = 1) -> dict[str, float]:
    """The median time of each. They take turns, so that noise slows all alike, after a round to warm up."""
    times: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(rounds + 1):
        for name, work in works.items():
            for _ in range(repeats):
                start = time.perf_counter()
                work()
                if torch.cuda.is_available():
                    torch.cuda.synchronize()
                times[name].append(1000 * (time.perf_counter() - start))
    return {name: median(values[repeats:]) for name, values in times.items()}
