"""EXIF blocks, as cameras and editors really write them: often with tags that break the standard."""

import struct
from contextlib import suppress

import numpy as np
from PIL import Image
from PIL.ExifTags import Base

HEADER = b"Exif\0\0"

DESCRIPTIVE = {
    *(Base.ImageDescription, Base.Make, Base.Model, Base.Software, Base.DateTime, Base.Artist, Base.Copyright),
    *(Base.XResolution, Base.YResolution, Base.ResolutionUnit, Base.ExifOffset, Base.GPSInfo),
}
"""A TIFF file keeps these among the tags that lay out its pixels."""


def orientation_of(image: Image.Image) -> int:
    with suppress(SyntaxError, struct.error):
        if (orientation := image.getexif().get(Base.Orientation, 1)) in range(1, 9):
            return int(orientation)
    return 1


def upright(values: np.ndarray, orientation: int) -> np.ndarray:
    values = values.swapaxes(0, 1) if orientation > 4 else values
    return values[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def for_result(block: bytes) -> bytes | None:
    """The block of an upright, changed picture: orientation 1, and no link to the old thumbnail.

    It is edited in place, since writing it anew fails on odd tags and breaks makers' notes. None if it is no EXIF.
    """
    content = bytearray(block.removeprefix(HEADER))
    if (order := {b"II": "<", b"MM": ">"}.get(bytes(content[:2]))) is None:
        return None
    try:
        [first] = struct.unpack_from(order + "I", content, 4)
        [count] = struct.unpack_from(order + "H", content, first)
        for entry in range(first + 2, end := first + 2 + 12 * count, 12):
            if struct.unpack_from(order + "H", content, entry) == (Base.Orientation,):
                struct.pack_into(order + "HIHH", content, entry + 2, 3, 1, 1, 0)
        struct.pack_into("I", content, end, 0)
    except struct.error:
        return None
    return HEADER + bytes(content)


def parsed(block: bytes) -> Image.Exif:
    tags = Image.Exif()
    tags.load(block)
    return tags


def described(tags: Image.Exif) -> Image.Exif:
    """Those of the descriptive tags that Pillow can write."""
    kept = Image.Exif()
    for tag in DESCRIPTIVE & tags.keys():
        with suppress(TypeError, ValueError, struct.error):
            alone = Image.Exif()
            alone[tag] = dict(tags.get_ifd(tag)) if tag in (Base.ExifOffset, Base.GPSInfo) else tags[tag]
            alone.tobytes()
            kept[tag] = alone[tag]
    return kept
