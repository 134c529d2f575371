"""The one reader and the one writer of image files."""

import io
import os
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch
from PIL import Image, ImageOps, UnidentifiedImageError
from torch import Tensor

from emb3dm.errors import UserError
from emb3dm.files import replacing

FORMATS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "PNG": {"compress_level": 3},
    "TIFF": {},
    "WEBP": {"quality": 95},
    "AVIF": {"quality": 90},
    "BMP": {},
}
"""The formats that are read, and how each is written."""

EXTENSIONS = {
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".png": "PNG",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".webp": "WEBP",
    ".avif": "AVIF",
    ".bmp": "BMP",
}


@dataclass(frozen=True)
class Photo:
    """Upright (H, W, 3) `pixels`, and what else must go back into the output."""

    pixels: Tensor
    grey: bool = False
    alpha: Image.Image | None = None
    metadata: dict[str, bytes] = field(default_factory=dict)
    format: str = "PNG"
    """That of the file it was read from."""

    @classmethod
    def from_pil(cls, image: Image.Image) -> "Photo":
        if image.mode in ("I", "F"):
            raise UserError("32-bit images have no known white level: save it with 8 or 16 bits")
        if image.getexif().get(0x0112, 1) != 1:
            image = ImageOps.exif_transpose(image)
        # A CMYK profile does not describe the RGB pixels that are made here.
        kept = ("exif",) if image.mode == "CMYK" else ("exif", "icc_profile")
        metadata = {key: image.info[key] for key in kept if image.info.get(key)}
        if image.mode.startswith("I;16"):
            pixels = np.asarray(image).astype(np.uint16)[..., None].repeat(3, 2)
            return cls(torch.from_numpy(pixels), True, None, metadata)
        grey, alpha = image.mode in ("1", "L", "LA"), None
        if image.has_transparency_data:
            image = image.convert("RGBA")
            alpha = image.getchannel("A")
        pixels = np.array(image if image.mode == "RGB" else image.convert("RGB"))
        return cls(torch.from_numpy(pixels), grey, alpha, metadata)

    def to_pil(self) -> Image.Image:
        pixels = self.pixels.numpy()
        image = Image.fromarray(pixels.mean(2).round().astype(pixels.dtype) if self.grey else pixels)
        if self.alpha is not None:
            image.putalpha(self.alpha)
        for key, value in self.metadata.items():
            image.info[key] = value
        return image


def read_photo(source: Path | bytes) -> Photo:
    """Decode by content, whatever the extension says."""
    try:
        with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=[*FORMATS]) as image:
            image.load()
            return replace(Photo.from_pil(image), format="JPEG" if image.format == "MPO" else str(image.format))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        unknown = isinstance(error, UnidentifiedImageError)
        cause = f"not a {', '.join(FORMATS)} image" if unknown else str(error)
        raise UserError(cause if isinstance(source, bytes) else f"{source}: {cause}") from error


def checked_suffix(extension: str, setting: str) -> str:
    if (suffix := "." + extension.lower().lstrip(".")) not in EXTENSIONS:
        raise UserError(f"{setting} must be one of {', '.join(name[1:] for name in EXTENSIONS)}, not {extension}")
    return suffix


def _save(photo: Photo, file: BinaryIO, format_name: str) -> None:
    image = photo.to_pil()
    if image.mode == "I;16" and format_name not in ("PNG", "TIFF"):
        image = Image.fromarray((np.asarray(image) / 257).round().astype(np.uint8))
    if photo.alpha is not None and format_name == "JPEG":
        raise UserError("JPEG cannot hold this image's transparency: choose the format png")
    image.save(file, format_name, **FORMATS[format_name], **photo.metadata)


def encode_photo(photo: Photo, format_name: str) -> bytes:
    # Pillow lets other threads run while it encodes to a file, but not while it encodes to memory.
    with tempfile.TemporaryFile() as file:
        _save(photo, file, format_name)
        file.seek(0)
        return file.read()


def write_photo(path: Path, photo: Photo) -> None:
    """Write in the format that the extension names."""
    with replacing(path) as scratch, scratch.open("w+b") as file:
        _save(photo, file, EXTENSIONS[path.suffix.lower()])


def find_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """The images below `folder`, and the other files, relative to it and sorted.

    Links are followed, except into a loop. Hidden files and system litter are passed over.
    """
    found: list[Path] = []

    def walk(here: Path, above: frozenset[Path]) -> None:
        if (real := (folder / here).resolve()) in above:
            return
        for entry in os.scandir(real):
            if entry.name.startswith(".") or entry.name.lower() in ("__macosx", "thumbs.db", "desktop.ini"):
                continue
            if entry.is_dir():
                walk(here / entry.name, above | {real})
            else:
                found.append(here / entry.name)

    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder")
    walk(Path(), frozenset())
    found.sort()
    return (
        [path for path in found if path.suffix.lower() in EXTENSIONS],
        [path for path in found if path.suffix.lower() not in EXTENSIONS],
    )
