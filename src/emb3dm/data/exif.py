"""EXIF blocks, as cameras and editors really write them: often with tags that break the standard."""

import struct
from contextlib import suppress

import numpy as np
from PIL import Image
from PIL.ExifTags import Base

HEADER = b"Exif\0\0"
PNG_TEXTS = ("Raw profile type exif", "Raw profile type APP1")
"""The text chunks in which ImageMagick and GIMP put the block, in hex, after three lines of heading."""

DESCRIPTIVE = {
    *(Base.ImageDescription, Base.Make, Base.Model, Base.Software, Base.DateTime, Base.Artist, Base.Copyright),
    *(Base.XResolution, Base.YResolution, Base.ResolutionUnit, Base.ExifOffset, Base.GPSInfo),
}
"""A TIFF file keeps these among the tags that lay out its pixels."""


class Verbatim(str):
    """A tag's text, which is often UTF-8. Pillow reads it as Latin-1, and would write all but ASCII as `?`."""

    def encode(self, encoding: str = "", errors: str = "") -> bytes:
        return super().encode("latin-1", "replace")


def _verbatim(value: object) -> object:
    return Verbatim(value) if isinstance(value, str) else value


def block_of(image: Image.Image) -> bytes:
    text = next(filter(None, map(image.info.get, PNG_TEXTS)), "")
    with suppress(ValueError):
        return image.info.get("exif") or bytes.fromhex("".join(text.split("\n")[3:]))
    return b""


def orientation_of(image: Image.Image) -> int:
    with suppress(SyntaxError, ValueError, struct.error):
        tags = image.getexif() or parsed(block_of(image))
        if (orientation := tags.get(Base.Orientation, 1)) in range(1, 9):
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
            if tag in (Base.ExifOffset, Base.GPSInfo):
                alone[tag] = {key: _verbatim(value) for key, value in tags.get_ifd(tag).items()}
            else:
                alone[tag] = _verbatim(tags[tag])
            alone.tobytes()
            kept[tag] = alone[tag]
    return kept
