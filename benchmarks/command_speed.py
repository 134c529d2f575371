"""The command line, beside the parts of its work and beside importing PyTorch."""

import subprocess
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from timing import milliseconds

from emb3dm import Dehazer
from emb3dm.data.images import FORMATS
from emb3dm.threads import in_threads

FILES = 200


def program(*words: object) -> Callable[[], object]:
    return partial(subprocess.run, [str(word) for word in words], check=True, capture_output=True)


def report(model: Path, photos: list[Image.Image], scratch: Path) -> None:
    files = [scratch / "in" / f"{number}.jpg" for number in range(FILES)]
    files[0].parent.mkdir()
    photos[0].resize((620, 460)).save(scratch / "small.jpg", quality=92)
    for number, file in enumerate(files):
        photos[number % len(photos)].resize((1920, 1080)).save(file, quality=92)
    dehazer = Dehazer.load(model)
    hazy = [np.array(Image.open(file)) for file in files]
    clear = [dehazer(pixels) for pixels in hazy]

    def decode(index: int) -> None:
        np.asarray(Image.open(files[index]))

    def encode(index: int) -> None:
        Image.fromarray(clear[index]).save(scratch / f"{index}.jpg", **FORMATS["JPEG"])

    def each(work: Callable[[int], object], spread: Callable[..., Iterable[object]] = in_threads) -> None:
        for _ in spread(work, range(FILES)):
            pass

    command = ["emb3dm", "dehaze", "--model", model, "--out", scratch / "out", "--overwrite"]
    times = milliseconds(
        {
            "import torch": program(sys.executable, "-c", "import torch"),
            "--help": program("emb3dm", "--help"),
            "one small photo": program(*command, scratch / "small.jpg"),
            "the folder": program(*command, scratch / "in"),
            "the folder, hazed": program("emb3dm", "haze", *command[2:], scratch / "in"),
            "decoding": partial(each, decode),
            "the model, in a loop": partial(each, lambda index: dehazer(hazy[index]), map),
            "the model, in threads": partial(each, lambda index: dehazer(hazy[index])),
            "encoding": partial(each, encode),
        },
        rounds=3,
    )
    print("command line:", ", ".join(f"{name} {value:,.0f} ms" for name, value in times.items()))
    parts = times["decoding"] + min(times["the model, in a loop"], times["the model, in threads"]) + times["encoding"]
    ratio = (times["the folder"] - times["one small photo"]) / parts
    print(f"  {FILES} 1080p JPEGs, less start-up: {ratio:.2f}x the parts")
    print(f"  one small photo: {times['one small photo'] / times['import torch']:.2f}x importing PyTorch")
