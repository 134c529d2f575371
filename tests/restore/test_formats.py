"""Models saved by each released format, with what they gave then. These files are never remade."""

import numpy as np
import pytest
from PIL import Image

from emb3dm import Dehazer
from emb3dm.weights import FORMAT_VERSION
from tests.helpers import ROOT


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize(
    ("codec", "picture"),
    [
        ("pool", "photo"),
        ("pool-brightened", "fog"),
        ("pool-whitened", "photo"),
        ("vqgan", "photo"),
        ("pretrained", "photo"),
    ],
)
def test_a_stored_model_gives_the_output_it_gave_when_saved(version, codec, picture):
    folder = ROOT / f"tests/fixtures/format-{version}"
    dehazer, photo = Dehazer.load(folder / codec, "cpu"), np.array(Image.open(folder / f"{picture}.png"))
    for name, result in (("dehazed", dehazer(photo)), ("hazed", dehazer.haze(photo, seed=1))):
        assert np.abs(result.astype(int) - np.array(Image.open(folder / f"{codec}-{name}.png"))).max() <= 1
