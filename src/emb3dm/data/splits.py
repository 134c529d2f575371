"""Dividing samples into test, validation, paired and unpaired."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from emb3dm.config.schema import Split
from emb3dm.data.duplicates import neighbours
from emb3dm.data.samples import Sample
from emb3dm.errors import UserError, listing
from emb3dm.files import digest

HELD_OUT = 0.1
HELD_OUT_PARTS = ("test", "val")


@dataclass
class Unit:
    """Samples that must stay together. `side` is `test` or `train`, or empty until decided."""

    samples: list[Sample]
    side: str = ""

    @property
    def pairs(self) -> int:
        return sum(sample.is_pair for sample in self.samples)

    @property
    def scene(self) -> str:
        return min((not sample.is_pair, sample.scene) for sample in self.samples)[1]


@dataclass
class Outcome:
    samples: list[Sample] = field(default_factory=list)
    set_aside: list[tuple[Sample, str]] = field(default_factory=list)
    history: list[Sample] = field(default_factory=list)
    """Every sample ever split with this seed; `split` is its side, `test` or `train`."""

    def set_aside_listing(self) -> str:
        reasons = [f"{sample.hazy or sample.clear}: {reason}" for sample, reason in self.set_aside]
        return f"{len(reasons)} set aside:\n{listing(reasons)}"


def deleted(samples: Sequence[Sample], history: Sequence[Sample]) -> list[Sample]:
    """The rest of `history`. A name that has passed to another picture of `history` no longer stands for its own."""
    present = {sample.content for sample in samples}
    gone = [sample for sample in history if sample.content not in present]
    names = {sample.scene for sample in gone}
    heirs = [sample for sample in samples if sample.scene in names]
    likenesses = neighbours([replace(heir, scene="") for heir in heirs], history)
    passed = {heir.scene for heir, linked in zip(heirs, likenesses, strict=True) if len(linked)}
    return [replace(sample, scene="") if sample.scene in passed else sample for sample in gone]


def scene_units(samples: Sequence[Sample], history: Sequence[Sample]) -> tuple[list[Unit], list[Sample]]:
    """Group samples by scene and likeness, and return apart any that would link the two sides.

    Samples in `history` keep their side, and pass it on to new ones like them, even after they
    have themselves been deleted.
    """
    remembered = {sample.content: sample.split for sample in history}
    everything = [*samples, *deleted(samples, history)]
    known = [remembered.get(sample.content, "") for sample in everything]

    # A group is named after the last sample that joined it; -1 is none yet.
    order = sorted(range(len(everything)), key=lambda index: not known[index])
    groups, linking = np.full(len(everything), -1), []
    sides: dict[int, str] = {}
    for index, linked in zip(order, neighbours([everything[index] for index in order], everything), strict=True):
        roots = set(np.unique(groups[linked]).tolist()) - {-1}
        if known[index]:
            roots = {root for root in roots if sides[root] == known[index]}
        met = {known[index], *(sides[root] for root in roots)} - {""}
        if len(met) > 1:
            linking.append(everything[index])
            continue
        for root in roots:
            groups[groups == root] = index
        groups[index], sides[index] = index, met.pop() if met else ""

    members = defaultdict(list)
    for group, sample in zip(groups.tolist(), samples, strict=False):
        members[group].append(sample)
    return [Unit(group, sides[root]) for root, group in members.items() if root >= 0], linking


def take(units: list[Unit], wanted: float, at_least: int) -> tuple[list[Unit], list[Unit]]:
    """Units, in order, as long as each brings the count of pairs nearer `wanted`; and the rest."""
    taken, rest, count = [], [], 0
    for unit in units:
        if count + unit.pairs / 2 < wanted:
            taken.append(unit)
            count += unit.pairs
        else:
            rest.append(unit)
    while len(taken) < at_least and rest:
        smallest = min(range(len(rest)), key=lambda index: rest[index].pairs)
        taken.append(rest.pop(smallest))
    return taken, rest


def count_pairs(units: list[Unit]) -> int:
    return sum(unit.pairs for unit in units)


def assign(units: list[Unit], config: Split, given: set[str]) -> dict[str, list[Unit]]:
    """The units of each split, but for the `given` ones. Hashed order keeps a unit's place independent of others."""
    units = sorted(units, key=lambda unit: digest(config.seed, unit.scene))
    with_pairs = [unit for unit in units if unit.pairs]
    if "test" not in given:
        test = [unit for unit in with_pairs if unit.side == "test"]
        wanted = HELD_OUT * count_pairs(with_pairs) - count_pairs(test)
        undecided = [unit for unit in with_pairs if not unit.side]
        spare = [unit for unit in undecided if not any(sample.split for sample in unit.samples)]
        for unit in take(spare or undecided, wanted, 0 if test else 1)[0]:
            unit.side = "test"
    for unit in units:
        unit.side = "train" if "test" in given else unit.side or "train"

    training, least = [unit for unit in with_pairs if unit.side == "train"], 1 if "val" in given else 2
    if len(with_pairs) < (needed := 3 - len(given)):
        which = f"pairs other than those for {' and '.join(sorted(given))}" if given else "pairs"
        raise UserError(
            f"the {which} show {len(with_pairs)} different scenes, and at least {needed} are needed. "
            "Pictures that look alike are one scene, unless split.protocol is paper."
        )
    if len(training) < least or ("test" not in given and len(training) == len(with_pairs)):
        raise UserError(
            "the scenes that are left no longer fill test, validation and training: "
            "add scenes, or change split.seed to split afresh"
        )
    fraction = config.paired_fraction or (0.5 if config.protocol == "paper" else 1.0)
    share, unpaired = take(training, fraction * count_pairs(training), least)
    val, paired = ([], share) if "val" in given else take(share, HELD_OUT * count_pairs(share), 1)
    return {
        "paired": paired,
        "unpaired": unpaired + [unit for unit in units if not unit.pairs and unit.side == "train"],
        "val": val,
        "test": [unit for unit in units if unit.side == "test"],
    }


def given_parts(samples: Sequence[Sample], config: Split, outcome: Outcome) -> tuple[list[Sample], list[Sample]]:
    """The pairs that the user holds out for test or validation, and the samples that are free to train on."""
    guarded = [s for s in samples if s.split in HELD_OUT_PARTS and s.is_pair and config.protocol == "scene"]
    their_parts = np.array([sample.split for sample in guarded], str)
    held: list[Sample] = []
    free: list[Sample] = []
    for sample, linked in zip(samples, neighbours(samples, guarded), strict=True):
        first = next((part for part in HELD_OUT_PARTS if part in their_parts[linked]), sample.split)
        if first != sample.split:
            outcome.set_aside.append((sample, f"shows a scene that you hold out for {first}"))
        elif first in HELD_OUT_PARTS and not sample.is_pair:
            outcome.set_aside.append((sample, f"is held out for {first}, but has no partner"))
        else:
            (held if first in HELD_OUT_PARTS else free).append(sample)
    return held, free


def without_twins(samples: Sequence[Sample], outcome: Outcome) -> list[Sample]:
    """In validation, a pair of identical files would favour untrained weights, which change nothing."""
    kept = []
    for sample in samples:
        if sample.is_pair and sample.hazy_sha256 == sample.clear_sha256 and sample.split != "test":
            outcome.set_aside.append((sample, "its hazy and clear files are identical"))
        else:
            kept.append(sample)
    return kept


def split(samples: Sequence[Sample], config: Split, history: Sequence[Sample] = ()) -> Outcome:
    outcome = Outcome(history=list(history))
    held, samples = given_parts(without_twins(samples, outcome), config, outcome)
    given = {sample.split for sample in held}
    if config.protocol == "scene":
        units, linking = scene_units(samples, [] if "test" in given else history)
        outcome.set_aside += [(sample, "looks like both a test scene and a training scene") for sample in linking]
    else:
        units = [Unit([replace(sample, scene=sample.hazy or sample.clear)]) for sample in samples]

    try:
        assigned = assign(units, config, given)
    except UserError as error:
        if not outcome.set_aside:
            raise
        raise UserError(f"{error}\n{outcome.set_aside_listing()}") from error
    placed = [
        replace(sample, split=name, scene=unit.scene)
        for name, members in assigned.items()
        for unit in members
        for sample in unit.samples
    ]
    if config.protocol == "scene":
        current = {s.content: replace(s, split=unit.side) for unit in units for s in unit.samples}
        current |= {s.content: replace(s, split="test" if s.split == "test" else "train") for s in held}
        outcome.history = list(({sample.content: sample for sample in history} | current).values())
    else:
        scenes = {(sample.hazy, sample.clear): sample.scene for sample in samples}
        placed = [replace(sample, scene=scenes[sample.hazy, sample.clear]) for sample in placed]

    unpair([*placed, *held], config, outcome)
    return outcome


def unpair(placed: Sequence[Sample], config: Split, outcome: Outcome) -> None:
    """Fill `outcome.samples`. Unpaired samples become single images, none of them of a held-out scene."""
    held_out = [sample for sample in placed if sample.split in HELD_OUT_PARTS]
    for sample, linked in zip(placed, neighbours(placed, held_out), strict=True):
        if not sample.is_pair and len(linked):
            outcome.set_aside.append((sample, "an unpaired photo of a test or validation scene"))
        elif not sample.is_pair:
            outcome.samples.append(replace(sample, split="unpaired"))
        elif sample.split != "unpaired":
            outcome.samples.append(sample)
        else:
            sides = ("hazy", "clear") if config.unpaired_side == "both" else (config.unpaired_side,)
            outcome.samples.extend(sample.only(side) for side in sides)
    # Several hazy images may share a clear one, which is listed once when they lose their pairing.
    outcome.samples = sorted(set(outcome.samples), key=lambda sample: (sample.split, sample.hazy, sample.clear))
