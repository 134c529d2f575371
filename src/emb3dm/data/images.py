"""The one reader and the one writer of image files."""

import io
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, UnidentifiedImageError

from emb3dm.data import avif_crop, colour_tags, deep, exif
from emb3dm.data.photo import Photo, metadata_of
from emb3dm.errors import UserError
from emb3dm.files import replacing

FORMATS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "PNG": {"compress_level": 3},
    "BMP": {},
    "TIFF": {},
    "WEBP": {"quality": 95},
    "AVIF": {"level": 90, "speed": 10, "pixelformat": "YUV420", "numthreads": 0},
    "HEIF": {"quality": 90, "enc_params": {"preset": "fast"}},
}
"""The formats that are read, and how each is written."""

EXTENSIONS = {
    **dict.fromkeys((".jpg", ".jpeg", ".jfif", ".mpo"), "JPEG"),
    ".png": "PNG",
    **dict.fromkeys((".tif", ".tiff"), "TIFF"),
    ".webp": "WEBP",
    ".avif": "AVIF",
    **dict.fromkeys((".heic", ".heif", ".hif"), "HEIF"),
    ".bmp": "BMP",
}

UNIDENTIFIED = (
    f"not a {', '.join(FORMATS)} image, or one with a damaged header, "
    "or a TIFF with floating-point values or extra 16-bit channels"
)

MOST_PIXELS = 250_000_000
LARGE_PIXELS = 16_000_000
_LARGE = threading.RLock()


@cache
def _prepare_pillow() -> None:
    pillow_heif.register_heif_opener()
    if Image.MAX_IMAGE_PIXELS is not None:  # Pillow's own limit lies below some cameras' size
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MOST_PIXELS)


def _decode(image: Image.Image, file: BinaryIO) -> Photo:
    format_name = "JPEG" if image.format == "MPO" else str(image.format)
    tiff_tags = exif.described(image.getexif()) if format_name == "TIFF" else None
    colour_tags.read(image, file)
    if (bits := deep.bit_depth(image, file)) > 8:
        file.seek(0)
        values = deep.decode(image, file.read(), bits)
        photo = Photo.from_array(values, metadata_of(image))
    else:
        photo = Photo.from_pil(image)
    if format_name == "AVIF":
        photo = avif_crop.cropped(photo, image, file)
    if tiff_tags:
        photo.metadata["exif"] = tiff_tags.tobytes()
    image.close()
    return replace(photo, format=format_name)


@contextmanager
def holding(source: Path | bytes) -> Iterator[Photo]:
    """Decode by content, whatever the extension says. Threads hold large photos one at a time."""
    _prepare_pillow()
    with ExitStack() as stack:
        try:
            file = io.BytesIO(source) if isinstance(source, bytes) else stack.enter_context(source.open("rb"))
            image = Image.open(file, formats=[*FORMATS])
            if image.width * image.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            if image.width * image.height > LARGE_PIXELS:
                stack.enter_context(_LARGE)
            decoded = [_decode(image, file)]
        except MemoryError:
            raise
        except Exception as error:  # a damaged file can make a decoder fail in any way
            cause = {
                UnidentifiedImageError: UNIDENTIFIED,
                Image.DecompressionBombError: f"it has more than {MOST_PIXELS // 10**6} megapixels, which is the limit",
                ImageCms.PyCMSError: "its colour profile is damaged",
            }.get(type(error), getattr(error, "strerror", None) or str(error).strip())
            raise UserError(cause if isinstance(source, bytes) else f"{source}: {cause}") from error
        yield decoded.pop()  # keeps no reference, so that the caller can free the pixels before it writes


def read_photo(source: Path | str | bytes) -> Photo:
    """The photo in a file, or in a file's bytes."""
    with holding(source if isinstance(source, bytes) else Path(source)) as photo:
        return photo


def checked_suffix(extension: str, setting: str) -> str:
    if (suffix := "." + extension.lower().lstrip(".")) not in EXTENSIONS:
        raise UserError(f"{setting} must be one of {', '.join(name[1:] for name in EXTENSIONS)}, not {extension}")
    return suffix


def _save(photo: Photo, file: BinaryIO, format_name: str) -> None:
    if photo.alpha is not None and format_name in ("JPEG", "BMP"):
        if photo.alpha.min() < np.iinfo(photo.alpha.dtype).max:
            raise UserError(f"{format_name} cannot hold this image's transparency: choose the format png")
        photo = replace(photo, alpha=None)
    if colour_tags.needed(photo.metadata) and format_name not in colour_tags.FORMATS:
        raise UserError(f"{format_name} cannot hold this image's HDR or wide-gamut colour tags: choose the format png")
    _prepare_pillow()
    values, options, metadata = photo.to_array(), FORMATS[format_name], photo.metadata
    if format_name == "AVIF" and values.dtype == np.uint16:
        values = np.right_shift(values, 6, out=values if photo.disposable else None)
    if format_name == "HEIF" and values.shape[0] * values.shape[1] > LARGE_PIXELS:
        options = options | {"tile_size": 1024}  # bounds the encoder's memory
    try:
        if format_name in ("TIFF", "AVIF") or (values.dtype == np.uint16 and format_name in deep.WRITERS):
            deep.WRITERS[format_name](values, metadata, file, options)
        else:
            shallow = (values >> 8).astype(np.uint8) if values.dtype == np.uint16 else values
            Image.fromarray(shallow).save(file, format_name, **options, **metadata)
    except (ValueError, TypeError, RuntimeError) as error:
        raise UserError(f"it cannot be written as {format_name} ({error}): choose the format png") from error


def encode_photo(photo: Photo, format_name: str) -> bytes:
    # Pillow lets other threads run while it encodes to a file, but not while it encodes to memory.
    with tempfile.TemporaryFile() as file:
        _save(photo, file, format_name)
        file.seek(0)
        return file.read()


def write_photo(path: Path | str, photo: Photo) -> None:
    """Write what `read_photo` gave, or a `Dehazer` made of it, in the format that the extension names."""
    if not isinstance(photo, Photo):
        raise TypeError(f"expected a Photo, as read_photo returns, not {type(photo).__name__}")
    format_name = EXTENSIONS[checked_suffix(Path(path).suffix, "the extension")]
    with replacing(Path(path)) as scratch, scratch.open("w+b") as file:
        _save(photo, file, format_name)
