"""Choose between the stages on validation, then score everything on the test split."""

from pathlib import Path
from statistics import fmean

import torch

from emb3dm.codecs.catalog import load_codec
from emb3dm.config.schema import Bridge, Evaluate, Restore
from emb3dm.data.images import Photo, write_photo
from emb3dm.data.pixels import from_batch, to_batch
from emb3dm.data.samples import Sample, read_samples
from emb3dm.evaluation import dark_channel
from emb3dm.evaluation.metrics import Scorer, Scores
from emb3dm.evaluation.report import write_report
from emb3dm.files import write_json
from emb3dm.nn.saved import load_predictor
from emb3dm.progress import track
from emb3dm.restore.dehazer import Dehazer
from emb3dm.restore.model import Model

EXAMPLE_SIDE = 640


def write_example(path: Path, sample: Sample, data: Path, dehazer: Dehazer) -> None:
    """Hazy, dehazed and clear, side by side."""
    clear, hazy = sample.read(data)
    scale = min(EXAMPLE_SIDE / max(hazy.shape), 1)
    shape = max(round(hazy.shape[0] * scale), 1), max(round(hazy.shape[1] * scale), 1)
    panels = [to_batch(image, shape) for image in (hazy, dehazer.translate(hazy, "dehaze"), clear)]
    write_photo(path, Photo(from_batch(torch.cat(panels, 3))))


def run(
    config: Evaluate,
    restore: Restore,
    bridge: Bridge,
    *,
    evaluation_set: Path,
    codec: Path,
    stage1: Path,
    stage2: Path,
    data: Path,
    model: Path,
    metrics: Path,
    details: Path,
    report: Path,
) -> None:
    shared = load_codec(codec), bridge, restore, load_predictor(stage1)
    dehazers = {"stage1": Dehazer(Model(*shared)), "stage2": Dehazer(Model(*shared, load_predictor(stage2)))}
    scorer, samples = Scorer(config), read_samples(evaluation_set)
    val, test = ([sample for sample in samples if sample.split == name] for name in ("val", "test"))

    ratios: dict[str, list[float]] = {name: [] for name in dehazers}
    for sample in track(val, "validation", len(val)):
        clear, hazy = sample.read(data)
        for name, dehazer in dehazers.items():
            ratios[name].append(scorer.peak_ratio(dehazer.translate(hazy, "dehaze"), clear))
    validation = {name: fmean(values) for name, values in ratios.items()}
    selected = max(validation, key=validation.__getitem__)
    dehazers[selected].model.save(model)

    images: dict[str, dict[str, Scores]] = {}
    for sample in track(test, "test", len(test)):
        clear, hazy = sample.read(data)
        results = {"input": hazy, "dcp": dark_channel.dehaze(hazy)}
        results |= {name: dehazer.translate(hazy, "dehaze") for name, dehazer in dehazers.items()}
        images[sample.hazy] = {name: scorer(result, clear) for name, result in results.items()}
    means = {name: scorer.mean([scores[name] for scores in images.values()]) for name in ("input", "dcp", *dehazers)}
    means = {"test": means[selected], **means}
    write_json(metrics, means)

    ranked = sorted(test, key=lambda sample: images[sample.hazy][selected]["psnr"])
    examples = []
    for rank, sample in (("best", ranked[-1]), ("median", ranked[len(ranked) // 2]), ("worst", ranked[0])):
        write_example(file := details / f"{rank}.jpg", sample, data, dehazers[selected])
        psnr = images[sample.hazy][selected]["psnr"]
        examples.append({"rank": rank, "name": sample.hazy, "psnr": psnr, "file": file})
    summary = {"selected": selected, "validation": validation, "unavailable": scorer.unavailable, "images": images}
    write_json(details / "summary.json", summary)
    write_report(report, metrics=means, examples=examples, **summary)

    for name, scores in list(means.items())[1:]:
        shown = ", ".join(f"{metric} {value:.3f}" for metric, value in scores.items() if value is not None)
        print(f"{name:<7}{shown}" + ("  (shipped: better on validation)" if name == selected else ""))
    for name, reason in scorer.unavailable.items():
        print(f"{name} is unavailable: {reason}")
