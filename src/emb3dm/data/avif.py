"""Writing AVIF. Pillow's writer has 8 bits and no colour tags; imagecodecs' has both, and no EXIF or profile."""

import struct
from typing import Any, BinaryIO

import numpy as np

from emb3dm.data import exif

PICTURE, EXIF = 1, 9
"""Item numbers: the encoder's own for the picture, and a free one."""
LOCATION = struct.Struct(">HHHII")
"""An item's number, 0, its one extent, and that extent's offset and length."""


def _boxes(content: bytes) -> list[tuple[bytes, bytes]]:
    found = []
    while content:
        size, name = struct.unpack_from(">I4s", content)
        found.append((name, content[8:size]))
        content = content[size:]
    return found


def _box(name: bytes, content: bytes) -> bytes:
    return struct.pack(">I4s", 8 + len(content), name) + content


def _with_profile(properties: bytes, profile: bytes) -> bytes:
    [(_, listed), (_, links)] = _boxes(properties)
    # The picture's links come first: a count, and then the place of each of its properties in the list.
    count, place = links[10], len(_boxes(listed)) + 1
    links = links[:10] + bytes([count + 1]) + links[11 : 11 + count] + bytes([place]) + links[11 + count :]
    return _box(b"ipco", listed + _box(b"colr", b"prof" + profile)) + _box(b"ipma", links)


def _with_metadata(content: bytes, metadata: dict[str, Any]) -> bytes:
    [(_, kind), (_, meta), (_, data)] = _boxes(content)
    parts = dict(_boxes(meta[4:]))
    locations = list(LOCATION.iter_unpack(parts[b"iloc"][8:]))
    if profile := metadata.get("icc_profile"):
        parts[b"iprp"] = _with_profile(parts[b"iprp"], profile)
    if block := metadata.get("exif"):
        block = bytes(4) + block.removeprefix(exif.HEADER)
        data += block
        locations.append((EXIF, 0, 1, len(content), len(block)))
        entry = _box(b"infe", struct.pack(">B3xH2x5s", 2, EXIF, b"Exif"))
        parts[b"iinf"] = struct.pack(">4xH", len(locations)) + parts[b"iinf"][6:] + entry
        parts[b"iref"] = parts.get(b"iref", bytes(4)) + _box(b"cdsc", struct.pack(">HHH", EXIF, 1, PICTURE))

    def described(shift: int) -> bytes:
        moved = b"".join(LOCATION.pack(*item, offset + shift, length) for *item, offset, length in locations)
        parts[b"iloc"] = parts[b"iloc"][:6] + struct.pack(">H", len(locations)) + moved
        return meta[:4] + b"".join(_box(*part) for part in parts.items())

    return _box(b"ftyp", kind) + _box(b"meta", described(len(described(0)) - len(meta))) + _box(b"mdat", data)


def write(values: np.ndarray, metadata: dict[str, Any], file: BinaryIO, options: dict[str, Any]) -> None:
    """uint16 values have 10 bits."""
    import imagecodecs

    deep, tags = values.dtype == np.uint16, metadata.get("nclx_profile", {})
    content = imagecodecs.avif_encode(
        values,
        bitspersample=10 if deep else 8,
        primaries=tags.get("color_primaries"),
        transfer=tags.get("transfer_characteristics"),
        **options,
    )
    file.write(_with_metadata(bytes(content), metadata))
