"""An AVIF's crop box. Pillow and imagecodecs return the whole coded picture, with what was cropped away."""

import re
import struct
from dataclasses import replace
from typing import BinaryIO

import numpy as np
import pillow_heif
from PIL import Image

from emb3dm.data import exif
from emb3dm.data.photo import Photo

CLEAN_APERTURE = re.compile(rb"\0\0\0\x28clap(.{32})", re.DOTALL)
"""Four fractions: the width, the height, and how far the centre lies to the right of and below the picture's."""


def cropped(photo: Photo, image: Image.Image, file: BinaryIO) -> Photo:
    """`photo` is the upright picture of `image`, which has `file` open."""
    file.seek(0)
    content = file.read()
    for box in CLEAN_APERTURE.findall(content):
        fractions = struct.iter_unpack(">iI", box)
        width, height, right, down = (numerator / denominator for numerator, denominator in fractions)
        if sorted((width, height)) != sorted(pillow_heif.open_heif(content).size):
            continue  # a thumbnail's
        across, along = (image.width - width) / 2, (image.height - height) / 2
        margins = np.array([[0, along + down, 0], [across + right, 0, across - right], [0, along - down, 0]])
        (_, top, _), (left, _, end), (_, bottom, _) = exif.upright(margins, exif.orientation_of(image)).astype(int)
        kept = slice(top, photo.pixels.shape[0] - bottom), slice(left, photo.pixels.shape[1] - end)
        alpha = None if photo.alpha is None else photo.alpha[kept]
        return replace(photo, pixels=photo.pixels[kept].contiguous(), alpha=alpha)
    return photo
