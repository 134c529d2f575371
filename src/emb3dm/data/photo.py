"""A photo in memory: its RGB pixels, and what else must go back into the output."""

import io
import struct
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageCms, PngImagePlugin
from torch import Tensor

from emb3dm.data import colour_tags, exif
from emb3dm.errors import UserError

TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@cache
def _srgb() -> bytes:
    """With a fixed date of creation, so that a result has the same bytes in every run."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    struct.pack_into(">6H", profile, 24, 2000, 1, 1, 0, 0, 0)
    return bytes(profile)


def metadata_of(image: Image.Image) -> dict[str, Any]:
    """What Pillow's writers need to give an upright copy the same EXIF and colours."""
    info = image.info
    metadata = {key: info.get(key) for key in ("icc_profile", "nclx_profile", "dpi")}
    metadata["exif"] = exif.for_result(exif.block_of(image))
    chunks = PngImagePlugin.PngInfo()
    for name, key in ((b"gAMA", "gamma"), (b"cHRM", "chromaticity")):
        if key in info:
            chunks.add(name, np.round(np.atleast_1d(info[key]) * 1e5).astype(">u4").tobytes())
    if "srgb" in info:
        chunks.add(b"sRGB", bytes([info["srgb"]]))
    if tags := colour_tags.needed(metadata):
        chunks.add(b"cICP", bytes([*tags, 0, 1]))
    metadata["pnginfo"] = chunks if chunks.chunks else None
    return {key: value for key, value in metadata.items() if value}


@dataclass(frozen=True)
class Photo:
    pixels: Tensor
    """Upright, and (H, W, 3)."""
    grey: bool = False
    alpha: np.ndarray | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    format: str = "PNG"
    """That of the file it was read from."""
    disposable: bool = False
    """Nothing reads the pixels once they are written, so the writer may work in them to save memory."""

    @classmethod
    def from_array(cls, values: np.ndarray, metadata: dict[str, Any] | None = None) -> "Photo":
        """(H, W), or (H, W, C) with C grey, grey and alpha, RGB, or RGB and alpha."""
        values = np.atleast_3d(values)
        grey, alpha = values.shape[2] < 3, None if values.shape[2] % 2 else values[..., -1].copy()
        colour = values[..., :1].repeat(3, 2) if grey else values[..., :3]
        native = np.require(colour, values.dtype.newbyteorder("="), ["C", "W"])
        return cls(torch.from_numpy(native), grey, alpha, metadata or {})

    def to_array(self) -> np.ndarray:
        """The inverse of `from_array`. One channel has no third axis."""
        values = self.pixels.numpy()
        if self.grey:
            mean = values.mean(2, np.float32)
            values = (mean if self.pixels.is_floating_point() else mean.round()).astype(values.dtype)
        return values if self.alpha is None else np.dstack([values, self.alpha])

    @classmethod
    def from_pil(cls, image: Image.Image) -> "Photo":
        if image.mode in ("I", "F"):
            raise UserError("32-bit images have no known white level: save it with 8 or 16 bits")
        image.load()  # a TIFF turns itself upright here
        orientation, metadata = exif.orientation_of(image), metadata_of(image)
        if orientation in TURNS:
            image = image.transpose(TURNS[orientation])
        if image.mode == "CMYK" and (inks := metadata.get("icc_profile")):
            image = ImageCms.buildTransform(io.BytesIO(inks), io.BytesIO(_srgb()), "CMYK", "RGB").apply(image)
            metadata["icc_profile"] = _srgb()
        elif image.mode == "LAB":  # which Pillow converts to sRGB
            metadata["icc_profile"] = _srgb()
        if not image.mode.startswith("I;16"):
            mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + "A" * image.has_transparency_data
            image = image if image.mode == mode else image.convert(mode)
        return cls.from_array(np.asarray(image), metadata)

    def to_pil(self) -> Image.Image:
        image = Image.fromarray(self.to_array())
        for key, value in self.metadata.items():
            image.info[key] = value
        return image
