"""How a model treats clear photos, dim or tinted ones, overlays and real haze, and a sheet of before and after.

python benchmarks/photos.py WORKSPACE HAZY_FOLDER SHEET.png [CLEAR_FOLDER]
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor
from torch.nn import functional as F

from emb3dm import Dehazer, read_photo, write_photo
from emb3dm.config.schema import Evaluate
from emb3dm.data.photo import Photo
from emb3dm.data.pixels import from_batch, to_batch
from emb3dm.data.samples import read_samples
from emb3dm.data.walk import find_files
from emb3dm.evaluation.metrics import Scorer
from emb3dm.stages.graph import PATHS

PANEL_WIDTH, BLACK, BAR = 600, 2, 40
LIGHTS = {"as they are": (1, 1, 1), "halved": (0.5, 0.5, 0.5), "dusk": (0.4, 0.5, 0.6), "dust": (0.9, 0.8, 0.55)}


def enlarged(image: Tensor) -> Tensor:
    return from_batch(F.interpolate(to_batch(image), scale_factor=4, mode="bicubic"))


def black_share(image: Tensor) -> float:
    return float((image.amax(2) <= BLACK).float().mean())


def captioned(image: Tensor) -> Tensor:
    picture = Image.fromarray(image.numpy())
    ImageDraw.Draw(picture).text(
        (10, 10), "2020-01-31 08:15", "white", font_size=16, stroke_width=1, stroke_fill="black"
    )
    return torch.from_numpy(np.array(picture))


def letterboxed(image: Tensor) -> Tensor:
    return F.pad(image, (0, 0, 0, 0, BAR, BAR))


def photos(folder: str) -> Iterator[tuple[Path, Tensor]]:
    return ((name, read_photo(Path(folder, name)).pixels) for name in find_files(Path(folder))[0])


def unchanged(scores: Sequence[float]) -> str:
    under = f"{sum(score < 30 for score in scores)} of {len(scores)} under 30"
    return f"clear images against themselves: mean {fmean(scores):.1f} dB, least {min(scores):.1f}, {under}"


def main(workspace: str, folder: str, sheet: str, clear_folder: str | None = None) -> None:
    root, psnr = Path(workspace), Scorer(Evaluate(no_reference=[])).peak_ratio
    dehazer = Dehazer.load(root / PATHS["model"])
    test = [s.read(root / "data") for s in read_samples(root / PATHS["evaluation_set"]) if s.split == "test"]
    forms = {"dehazed": dehazer, "without restore.brighten": dehazer.changed(brighten=False)}
    for light, gains in LIGHTS.items():
        pairs = [[(image * torch.tensor(gains)).to(image.dtype) for image in pair] for pair in test]
        print(f"{len(pairs)} test pairs, {light}: input {fmean(psnr(hazy, clear) for clear, hazy in pairs):.2f} dB")
        for label, form in forms.items():
            kept = unchanged([psnr(form(clear), clear) for clear, _ in pairs])
            print(f"  {label}: {fmean(psnr(form(hazy), clear) for clear, hazy in pairs):.2f} dB; {kept}")
    with_caption = fmean(psnr(dehazer(captioned(hazy)), captioned(clear)) for clear, hazy in test)
    between_bars = fmean(psnr(dehazer(letterboxed(hazy))[BAR:-BAR], clear) for clear, hazy in test)
    print(f"with a caption: {with_caption:.2f} dB; between black bars, which are not scored: {between_bars:.2f} dB")
    if clear_folder:
        print(f"{clear_folder}: {unchanged([psnr(dehazer(clear), clear) for _, clear in photos(clear_folder)])}")

    rows = []
    for name, hazy in photos(folder):
        result = dehazer(hazy)
        agreement = psnr(dehazer(enlarged(hazy)), enlarged(result))
        blacks = f"{black_share(hazy):.2%} -> {black_share(result):.2%} black"
        print(f"{name}: {psnr(result, hazy):.1f} dB from its input, {blacks}, {agreement:.1f} dB from a 4x copy's")
        shape = round(PANEL_WIDTH * hazy.shape[0] / hazy.shape[1]), PANEL_WIDTH
        rows.append(torch.cat([from_batch(to_batch(image, shape)) for image in (hazy, result)], 1))
    write_photo(sheet, Photo(torch.cat(rows)))


if __name__ == "__main__":
    main(*sys.argv[1:])
