"""A photo in memory: its RGB pixels, and what else must go back into the output."""

import io
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageCms, ImageOps
from PIL.ExifTags import Base
from torch import Tensor

from emb3dm.errors import UserError


def metadata_of(image: Image.Image) -> dict[str, Any]:
    return {key: image.info[key] for key in ("exif", "icc_profile", "dpi") if image.info.get(key)}


@dataclass(frozen=True)
class Photo:
    pixels: Tensor
    """Upright, and (H, W, 3)."""
    grey: bool = False
    alpha: np.ndarray | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    format: str = "PNG"
    """That of the file it was read from."""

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
        if image.getexif().get(Base.Orientation, 1) != 1:
            image = ImageOps.exif_transpose(image)
        metadata = metadata_of(image)
        if image.mode == "CMYK" and (inks := metadata.get("icc_profile")):
            screen = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
            image = ImageCms.buildTransform(io.BytesIO(inks), screen, "CMYK", "RGB").apply(image)
            metadata["icc_profile"] = screen.tobytes()
        if not image.mode.startswith("I;16"):
            mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + "A" * image.has_transparency_data
            image = image if image.mode == mode else image.convert(mode)
        return cls.from_array(np.asarray(image), metadata)

    def to_pil(self) -> Image.Image:
        image = Image.fromarray(self.to_array())
        for key, value in self.metadata.items():
            image.info[key] = value
        return image
