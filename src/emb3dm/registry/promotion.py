"""Scoring a challenger and the champion afresh, and moving the alias if the gate allows it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from torch import Tensor

from emb3dm.config.schema import Evaluate, Promote
from emb3dm.data.samples import Sample, check_comparable, read_samples
from emb3dm.data.splits import scene_units
from emb3dm.data.trained_on import unseen
from emb3dm.errors import UserError
from emb3dm.evaluation.metrics import Scorer
from emb3dm.files import digest
from emb3dm.locate import model_folder
from emb3dm.progress import track
from emb3dm.registry.gate import Measurements, judge, too_few
from emb3dm.registry.packaging import TRAINED_ON
from emb3dm.registry.versions import Decision, Registry
from emb3dm.restore.dehazer import Dehazer

TIMINGS, TIMING_BUDGET_SECONDS = 3, 1.0
LONGEST_REASON = 1000

Contender = Callable[[Tensor], Tensor]


def _load(registry: Registry, version: str) -> tuple[Contender, list[Sample]]:
    with model_folder(f"models:/{registry.name}/{version}") as folder:
        dehazer = Dehazer.load(folder)
        return lambda hazy: dehazer.translate(hazy, "dehaze"), read_samples(folder.with_name(TRAINED_ON))


def _measure(contenders: Sequence[Contender], pairs: Sequence[Sample], data: Path) -> list[Measurements]:
    """The contenders take turns on each image, so that a busy machine slows them alike."""
    scorer, measured = Scorer(Evaluate(no_reference=[])), [Measurements() for _ in contenders]
    for pair in track(pairs, "promote", len(pairs)):
        clear, hazy = pair.read(data)
        check_comparable(hazy, clear, *(data / path for path in reversed(pair.paths())))
        for contender, measurements in zip(contenders, measured, strict=True):
            seconds: list[float] = []
            while len(seconds) < TIMINGS and sum(seconds) < TIMING_BUDGET_SECONDS:
                start = time.perf_counter()
                result = contender(hazy)
                seconds.append(time.perf_counter() - start)
            scores = scorer(result, clear)
            measurements.psnr.append(scores["psnr"])
            measurements.ssim.append(scores["ssim"])
            measurements.milliseconds.append(1000 * min(seconds))
    return measured


def _carry_out(registry: Registry, version: str, decide: Callable[[str | None], Decision]) -> Decision:
    if (champion := registry.champion()) == version:
        return Decision("unchanged", "it is the champion already")
    decision = decide(champion)
    registry.check_champion(champion)
    if decision.verdict == "refused":
        registry.record(version, decision)
    else:
        registry.crown(version, decision, [*registry.predecessors(champion), *filter(None, [champion])])
    return decision


def promote(registry: Registry, version: str, config: Promote, pairs: Sequence[Sample], data: Path) -> Decision:
    """`pairs` lie in the folder `data`. Those that either model has learnt from are left out."""

    def decide(champion: str | None) -> Decision:
        new, new_seen = _load(registry, version)
        old, old_seen = _load(registry, champion) if champion else (lambda hazy: hazy, [])
        fair, first = unseen(pairs, new_seen + old_seen), champion is None
        scenes = {pair: unit.scene for unit in scene_units(fair, [])[0] for pair in unit.samples}
        if cause := too_few(len(set(scenes.values())), first, config):
            decision = Decision("refused", cause)
        else:
            ours, theirs = _measure([new, old], fair, data)
            decision = judge(ours, theirs, [scenes[pair] for pair in fair], first, config)
        left_out = len(pairs) - len(fair)
        counted = f"{len(fair)} scored" + (f", {left_out} left out as trained on or repeated" if left_out else "")
        return replace(
            decision,
            reason=f"{decision.reason} (pairs: {counted})",
            figures={"against": champion, "pairs": len(fair), "left_out": left_out, **decision.figures},
            basis=digest(champion, sorted(pair.content for pair in fair), config.model_dump()),
        )

    return _carry_out(registry, version, decide)


def force(registry: Registry, version: str, reason: str) -> Decision:
    """Nothing is scored, but a model that does not load is still kept out."""
    if not 0 < len(reason.strip()) <= LONGEST_REASON:
        raise UserError(f"--force needs a --reason of 1 to {LONGEST_REASON} characters, which is recorded")

    def decide(champion: str | None) -> Decision:
        _load(registry, version)
        return Decision("forced", reason, {"against": champion})

    return _carry_out(registry, version, decide)
