"""Scoring dehazers on pairs, beside the baselines."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import torch

from emb3dm.data.samples import Sample
from emb3dm.evaluation import dark_channel
from emb3dm.evaluation.metrics import Scorer, Scores
from emb3dm.progress import track
from emb3dm.restore.dehazer import Dehazer


def peak_ratios(
    dehazers: dict[str, Dehazer], pairs: Sequence[Sample], data: Path, scorer: Scorer
) -> dict[str, list[float]]:
    ratios: dict[str, list[float]] = {name: [] for name in dehazers}
    for pair in track(pairs, "validation", len(pairs)):
        clear, hazy = pair.read(data)
        for name, dehazer in dehazers.items():
            ratios[name].append(scorer.peak_ratio(dehazer.translate(hazy, "dehaze"), clear))
    return ratios


def image_scores(
    dehazers: dict[str, Dehazer], pairs: Sequence[Sample], data: Path, scorer: Scorer
) -> dict[str, dict[str, Scores]]:
    """By the hazy image's path, the scores of the `input`, of `dcp` and of each dehazer."""
    images = {}
    for pair in track(pairs, "test", len(pairs)):
        clear, hazy = pair.read(data)
        results = {"input": hazy, "dcp": dark_channel.dehaze(hazy)}
        results |= {name: dehazer.translate(hazy, "dehaze") for name, dehazer in dehazers.items()}
        images[pair.hazy] = {name: scorer(result, clear) for name, result in results.items()}
    return images


@torch.no_grad()
def codec_ceiling(dehazer: Dehazer, pairs: Sequence[Sample], data: Path, scorer: Scorer) -> dict[str, float]:
    """Mean PSNR of each way back to pixels, given the true clear latent."""
    ways = {"decoded": dehazer.changed(detail_transfer=False), "detail_transfer": dehazer.changed(detail_transfer=True)}
    ratios: dict[str, list[float]] = {name: [] for name in ways}
    for pair in pairs:
        clear, hazy = pair.read(data)
        source, truth = dehazer.encode(hazy), dehazer.encode(clear)
        for name, way in ways.items():
            ratios[name].append(scorer.peak_ratio(way.render(hazy, source, truth), clear))
    return {name: fmean(values) for name, values in ratios.items()}
