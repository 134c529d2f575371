"""Commands that work on photos, and that export a model to do so elsewhere."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from emb3dm.errors import UserError, listing, needs_extra, needs_memory
from emb3dm.imports import kept_for_good

Inputs = Annotated[list[Path], Argument(metavar="INPUT...", help="Image files or folders.")]
Model = Annotated[str, Option(help="A model folder, or an MLflow URI such as models:/emb3dm@champion.")]
Out = Annotated[Path, Option(help="Folder for the results, which keep their relative paths and names.")]
Steps = Annotated[int | None, Option(help="Sampling steps. Default: the model's own.")]
Format = Annotated[str | None, Option("--format", help="png, jpg, tif, webp, avif, heic or bmp. Default: as given.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace results that already exist.")]


def _translate(
    direction: Literal["dehaze", "haze"],
    inputs: list[Path],
    model: str,
    out: Path,
    steps: int | None,
    extension: str | None,
    overwrite: bool,
    seed: int = 0,
) -> None:
    with kept_for_good():
        from emb3dm.data.walk import passed_over
        from emb3dm.restore.batch import convert, plan, unfinished
        from emb3dm.restore.dehazer import Dehazer

    targets, others = plan(inputs, out, extension)
    dehazer = Dehazer.load(model)
    dehazer.check_steps(steps)
    if others:
        print(passed_over(others), file=sys.stderr)
    work, doubts = (targets, []) if overwrite else unfinished(targets)
    if kept := len(targets) - len(work) - len(doubts):
        print(f"{kept} results already exist and are kept; --overwrite replaces them", file=sys.stderr)
    function = partial(dehazer, steps=steps) if direction == "dehaze" else partial(dehazer.haze, steps=steps, seed=seed)
    problems = convert(work, function, direction)
    print(f"wrote {len(work) - len(problems)} images to {out}")
    if problems := doubts + problems:
        raise UserError(f"{len(problems)} files failed:\n{listing(problems, len(problems))}")


def dehaze(
    inputs: Inputs, model: Model, out: Out, steps: Steps = None, extension: Format = None, overwrite: Overwrite = False
) -> None:
    """Take the haze out of photos."""
    _translate("dehaze", inputs, model, out, steps, extension, overwrite)


def haze(
    inputs: Inputs,
    model: Model,
    out: Out,
    seed: Annotated[int, Option(min=0, max=2**63 - 1, help="Each draws other haze, if steps > 1.")] = 0,
    steps: Steps = None,
    extension: Format = None,
    overwrite: Overwrite = False,
) -> None:
    """Add haze, of the kind that the model was trained on, to clear photos."""
    _translate("haze", inputs, model, out, steps, extension, overwrite, seed)


def export(model: Model, out: Annotated[Path, Option(help="The .onnx file to write.")]) -> None:
    """Write a model as one ONNX file: an 8-bit HxWx3 image in, the dehazed image out."""
    if out.suffix.lower() != ".onnx":
        raise UserError(f"--out must end in .onnx, and {out} does not")
    with needs_extra("export"):
        from emb3dm.restore.export import export
    from emb3dm.restore.dehazer import Dehazer

    export(Dehazer.load(model, "cpu"), out)
    print(f"wrote {out}")


def score(
    predicted: Annotated[Path, Argument(help="An image, or a folder of them.")],
    clear: Annotated[Path | None, Argument(help="The true clear image or folder, for PSNR and SSIM.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with each image's scores.")] = False,
    niqe_weights: Annotated[str | None, Option(help="Local file with NIQE's parameters.")] = None,
    musiq_weights: Annotated[str | None, Option(help="Local file with MUSIQ's weights, as safetensors.")] = None,
) -> None:
    """Score images with PSNR, SSIM, NIQE and MUSIQ."""
    from emb3dm.config.schema import Evaluate
    from emb3dm.data.walk import passed_over

    with needs_extra("pipeline"):
        from emb3dm.evaluation.folders import score_files

    with needs_memory("score", "NIQE and MUSIQ need the whole photo at once, so score smaller copies"):
        result = score_files(predicted, clear, Evaluate(niqe_weights=niqe_weights, musiq_weights=musiq_weights))
    measured = {name: result[name] for name in ("psnr", "ssim", "niqe", "musiq") if result.get(name) is not None}
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        print("\n".join([f"images {result['count']}", *(f"{name:<6} {mean:.4f}" for name, mean in measured.items())]))
    for name, reason in result["unavailable"].items():
        print(f"{name} is unavailable: {reason}", file=sys.stderr)
    if unmatched := result["unmatched_clear"]:
        print(f"{len(unmatched)} clear images have no prediction:\n{listing(unmatched)}", file=sys.stderr)
    if truths := result["not_predictions"]:
        print(f"{len(truths)} images are clear ones by name, and are not scored:\n{listing(truths)}", file=sys.stderr)
    if unpaired := result["unpaired"]:
        print(f"{len(unpaired)} images are unpaired by name, and are not scored:\n{listing(unpaired)}", file=sys.stderr)
    if others := result["not_images"]:
        print(passed_over(others), file=sys.stderr)
    if not measured:
        raise UserError("no metric could be computed: give CLEAR for PSNR and SSIM")
