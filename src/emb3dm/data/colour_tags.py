"""ITU-T H.273's numbers for primaries and transfer, which HEIC, AVIF and PNG may have in place of a profile.

They are kept in a photo's metadata as pillow-heif has them, under `nclx_profile`.
"""

import re
from typing import Any, BinaryIO

LIKE_SRGB = {1, 2, 5, 6}
"""Primaries: BT.709, unspecified, and the two of BT.601."""
HDR = {16, 18}
"""Transfers: PQ and HLG."""
FORMATS = ("PNG", "AVIF", "HEIF")


def read(image: Any, file: BinaryIO) -> None:
    """Add the tags, which Pillow passes over, to the `info` of an image that has `file` open."""
    if image.format == "AVIF":
        file.seek(0)
        found = re.search(rb"colrnclx\0(.)\0(.)", file.read(), re.DOTALL)
    elif image.format == "PNG" and image.tile:
        file.seek(0)
        found = re.search(rb"\0\0\0\x04cICP(.)(.)", file.read(image.tile[0].offset), re.DOTALL)
    else:
        return
    if found:
        tags = {"color_primaries": ord(found[1]), "transfer_characteristics": ord(found[2])}
        image.info["nclx_profile"] = tags | {"matrix_coefficients": 6, "full_range_flag": 1}


def needed(metadata: dict[str, Any]) -> tuple[int, int] | None:
    """The primaries and the transfer, if a viewer would show other colours without them."""
    tags = metadata.get("nclx_profile") or {}
    primaries, transfer = tags.get("color_primaries", 2), tags.get("transfer_characteristics", 2)
    differs = transfer in HDR or not (primaries in LIKE_SRGB or metadata.get("icc_profile"))
    return (primaries, transfer) if differs else None
