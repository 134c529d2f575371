"""Haze by the atmospheric scattering model, and the demo's data set made with it."""

from collections.abc import Iterator
from importlib.resources import files
from itertools import product
from pathlib import Path

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from emb3dm.data.images import read_photo, write_photo
from emb3dm.data.photo import Photo
from emb3dm.errors import UserError

PHOTOS = {
    "astronaut.png": (3, 3),
    "chelsea.png": (2, 3),
    "coffee.png": (2, 3),
    "rocket.jpg": (2, 3),
    "motorcycle_left.png": (2, 3),
}
"""Photos that scikit-image ships, and the rows and columns of scenes that each is cut into."""
HAZES_PER_SCENE = 4


def add_haze(clear: Tensor, depth: Tensor, density: float, airlight: Tensor) -> Tensor:
    """I = J t + A (1 - t), with t = exp(-density * depth); 8-bit (H, W, 3) images."""
    transmission = torch.exp(-density * depth)[..., None]
    return (clear * transmission + 255 * airlight * (1 - transmission)).round().to(torch.uint8)


def _depth(name: str, height: int, width: int) -> Tensor:
    """From 0.5 (near) to 1 (far): measured for the motorcycle, and rising up the picture elsewhere."""
    if not name.startswith("motorcycle"):
        return torch.linspace(1, 0.5, height)[:, None].expand(height, width)
    disparity = np.load(str(files("skimage.data") / "motorcycle_disp.npz"))["arr_0"]
    nearest_known = ndimage.distance_transform_edt(~np.isfinite(disparity), return_distances=False, return_indices=True)
    disparity = disparity[tuple(nearest_known)]
    return torch.from_numpy(1 - 0.5 * (disparity - disparity.min()) / np.ptp(disparity))


def _scenes() -> Iterator[tuple[str, Tensor, Tensor]]:
    """Tiles that share no pixel, each with its depth."""
    for name, (rows, columns) in PHOTOS.items():
        photo = read_photo((files("skimage.data") / name).read_bytes()).pixels
        depth = _depth(name, photo.shape[0], photo.shape[1])
        height, width = photo.shape[0] // rows, photo.shape[1] // columns
        for row, column in product(range(rows), range(columns)):
            tile = slice(row * height, (row + 1) * height), slice(column * width, (column + 1) * width)
            yield f"{name.split('.')[0].split('_')[0]}-{row}{column}", photo[tile].contiguous(), depth[tile]


def write_demo_data(folder: Path) -> None:
    """Most scenes are paired; one in six gives only a clear image, and one in six only hazy ones."""
    if folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder} is not empty")
    rng = np.random.default_rng(0)
    for number, (scene, clear, depth) in enumerate(_scenes()):
        only = {2: "clear", 5: "hazy"}.get(number % 6)
        root = folder / "unpaired" if only else folder
        if only != "hazy":
            write_photo(root / "clear" / f"{scene}.png", Photo(clear))
        for version in range(HAZES_PER_SCENE if only != "clear" else 0):
            airlight = torch.from_numpy(rng.uniform(0.8, 0.97) + rng.uniform(-0.02, 0.02, 3))
            hazy = add_haze(clear, depth, rng.uniform(0.5, 1.3), airlight)
            write_photo(root / "hazy" / f"{scene}_{version}.png", Photo(hazy))
