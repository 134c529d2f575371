"""Choose between the stages on validation, then score everything on the test split."""

from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from emb3dm.codecs.catalog import load_codec
from emb3dm.config.schema import Bridge, Evaluate, PseudoLabel, Restore
from emb3dm.data.images import write_photo
from emb3dm.data.photo import Photo
from emb3dm.data.samples import Sample, read_samples
from emb3dm.data.tables import read_table
from emb3dm.evaluation import pictures
from emb3dm.evaluation.choice import chosen_stage
from emb3dm.evaluation.curves import curves
from emb3dm.evaluation.intervals import interval
from emb3dm.evaluation.metrics import Scorer
from emb3dm.evaluation.report import data_counts, write_report
from emb3dm.evaluation.scoring import codec_ceiling, image_scores, peak_ratios
from emb3dm.files import tree_digest, write_json
from emb3dm.nn.saved import load_branches, load_predictor
from emb3dm.restore.dehazer import Dehazer
from emb3dm.restore.model import Model

EXAMPLE_SIDE = 800


def _example(rank: str, pair: Sample, psnr: float, dehazer: Dehazer, data: Path, details: Path) -> dict[str, Any]:
    """Also writes the three pictures side by side, for MLflow."""
    clear, hazy = pair.read(data)
    whole = {"hazy": hazy, "dehazed": dehazer.translate(hazy, "dehaze"), "clear": clear}
    panels = {name: pictures.shrunk(image, EXAMPLE_SIDE) for name, image in whole.items()}
    write_photo(details / f"{rank}.jpg", Photo(torch.cat(list(panels.values()), 1)))
    return {"rank": rank, "name": pair.hazy, "psnr": psnr, **panels}


def run(
    config: Evaluate,
    restore: Restore,
    bridge: Bridge,
    pseudo_label: PseudoLabel,
    *,
    split: Path,
    codec: Path,
    stage1: Path,
    stage2: Path,
    data: Path,
    model: Path,
    metrics: Path,
    details: Path,
    report: Path,
    lineage: dict[str, str] | None = None,
) -> None:
    shared, stages = (load_codec(codec), bridge, restore, load_predictor(stage1)), {"stage1": stage1, "stage2": stage2}
    dehazers = {"stage1": Dehazer(Model(*shared)), "stage2": Dehazer(Model(*shared, load_predictor(stage2)))}
    scorer = Scorer(config)
    training, held_out = read_samples(split / "training.csv"), read_samples(split / "evaluation.csv")
    val, test = ([sample for sample in held_out if sample.split == name] for name in ("val", "test"))

    validation = peak_ratios(dehazers, val, data, scorer)
    selected = chosen_stage(validation, [pair.scene for pair in val])
    shipped = dehazers[selected]
    shipped.model.save(model)

    images = image_scores(dehazers, test, data, scorer)
    columns = {name: [scores[name] for scores in images.values()] for name in ("input", "dcp", *dehazers)}
    means = {name: scorer.mean(column) for name, column in columns.items()}
    write_json(metrics, reported := {"test": means[selected], **means})
    scenes, measured = [pair.scene for pair in test], [name for name in scorer.names if name not in scorer.unavailable]
    summary = {
        "selected": selected,
        "validation": {name: fmean(ratios) for name, ratios in validation.items()},
        "unavailable": scorer.unavailable,
        "intervals": {
            name: {metric: interval([scores[metric] for scores in column], scenes) for metric in measured}
            for name, column in columns.items()
        },
        "ceiling": codec_ceiling(shipped, test, data, scorer),
        "images": images,
    }
    write_json(details / "summary.json", summary)

    ranked = sorted(((pair, images[pair.hazy][selected]["psnr"]) for pair in test), key=lambda entry: entry[1])
    places = {"best": -1, "median": len(ranked) // 2, "worst": 0}
    examples = {rank: _example(rank, *ranked[place], shipped, data, details) for rank, place in places.items()}
    hazy, clear = examples["median"]["hazy"], examples["median"]["clear"]
    write_report(
        report,
        **summary,
        metrics=reported,
        examples=examples.values(),
        curves=curves("Bridge", stages) | curves("Codec", {"codec": codec}),
        pseudo_labels=pictures.pseudo_labels(dehazers["stage1"], pseudo_label, training, data),
        strips={
            "Hazy to clear": pictures.bridge_strip(shipped, hazy, "dehaze"),
            "Clear to hazy": pictures.bridge_strip(shipped, clear, "haze"),
        },
        branches=pictures.branch_maps(shipped, hazy, load_branches(stages[selected])),
        detail_transfer=restore.detail_transfer,
        counts=data_counts([*training, *test]),
        set_aside=len(read_table(split / "set_aside.csv")),
        lineage={**(lineage or {}), "split_hash": tree_digest(split), "model_hash": tree_digest(model)},
    )

    for name, scores in means.items():
        shown = ", ".join(f"{metric} {value:.3f}" for metric, value in scores.items() if value is not None)
        print(f"{name:<7}{shown}" + ("  (shipped: chosen on validation)" if name == selected else ""))
    for name, reason in scorer.unavailable.items():
        print(f"{name} is unavailable: {reason}")
