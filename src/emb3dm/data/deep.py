"""Colour with more than 8 bits, which Pillow would cut to 8: PNG, TIFF, HEIC and AVIF, as uint16 arrays.

The TIFF and AVIF writers take 8 bits too.
"""

import zlib
from typing import Any, BinaryIO

import numpy as np
import pillow_heif
from PIL import PngImagePlugin
from PIL.ExifTags import Base

from emb3dm.data import avif, exif

PNG_HEADER_BYTES = 33
WHITE_IS_ZERO, PREMULTIPLIED = 0, 1


def bit_depth(image: Any, file: BinaryIO) -> int:
    """That of the colour in a Pillow image that has `file` open, and is not yet loaded."""
    if image.format == "TIFF":
        return int(image.tag_v2[Base.BitsPerSample][0]) if image.mode.startswith(("RGB", "I;16")) else 8
    if image.format == "PNG":
        return 16 if any(";16" in tile.args for tile in image.tile) else 8
    if image.format == "AVIF" and image.n_frames == 1:  # imagecodecs cannot safely take one frame of several
        file.seek(0)
        return int(pillow_heif.open_heif(file).info["bit_depth"])
    return int(image.info.get("bit_depth", 8))


def _widened(values: np.ndarray, bits: int) -> np.ndarray:
    return values if bits == 16 else values << (16 - bits) | values >> (2 * bits - 16)


def _plain_tiff(values: np.ndarray, image: Any) -> np.ndarray:
    """Stored values, with channels last, black at 0, and colours that are not multiplied by their alpha."""
    tags = image.tag_v2
    if values.ndim == 2:
        return ~values if tags.get(Base.PhotometricInterpretation) == WHITE_IS_ZERO else values
    values = (np.moveaxis(values, 0, -1) if tags.get(Base.PlanarConfiguration) == 2 else values)[..., : len(image.mode)]
    if tags.get(Base.ExtraSamples) == (PREMULTIPLIED,):
        alpha = values[..., 3].clip(1).astype(np.uint32)
        for colour in np.unstack(values[..., :3], axis=2):
            colour[:] = ((colour * np.uint32(65535) + alpha // 2) // alpha).clip(max=65535)
    return values


def decode(image: Any, content: bytes, bits: int) -> np.ndarray:
    """The values in the file `content`, which `image` has open, turned upright."""
    import imagecodecs

    if image.format == "HEIF":
        return np.array(pillow_heif.open_heif(content, convert_hdr_to_8bit=False))
    if image.format == "AVIF":
        values = _widened(imagecodecs.avif_decode(content), bits)
    elif image.format == "PNG":
        values = imagecodecs.png_decode(content)
        if not any(name.encode() in content for name in ("eXIf", *exif.PNG_TEXTS)):
            image.info["exif"] = b""  # or Pillow would decode the pixels too, to look for one after them
    else:
        values = _plain_tiff(_widened(imagecodecs.tiff_decode(content), bits), image)
    return exif.upright(values, exif.orientation_of(image))


def _png(values: np.ndarray, metadata: dict[str, Any], file: BinaryIO, options: dict[str, Any]) -> None:
    import imagecodecs

    content = memoryview(imagecodecs.png_encode(values, level=options["compress_level"]))
    file.write(content[:PNG_HEADER_BYTES])
    if profile := metadata.get("icc_profile"):
        PngImagePlugin.putchunk(file, b"iCCP", b"profile\0\0" + zlib.compress(profile))
    if block := metadata.get("exif"):
        PngImagePlugin.putchunk(file, b"eXIf", block.removeprefix(exif.HEADER))
    for name, data, _ in metadata["pnginfo"].chunks if "pnginfo" in metadata else ():
        PngImagePlugin.putchunk(file, name, data)
    file.write(content[PNG_HEADER_BYTES:])


def _tiff(values: np.ndarray, metadata: dict[str, Any], file: BinaryIO, options: dict[str, Any]) -> None:
    """An EXIF block is a TIFF file with no pixels. Here it gets them, as one uncompressed strip.

    8-bit files are written so too: Pillow would let a camera's tags for width and height replace the true ones.
    """
    height, width, channels = np.atleast_3d(values).shape
    tags = exif.described(exif.parsed(metadata.get("exif", b"")))
    tags.endian = "<"
    layout = {
        Base.ImageWidth: width,
        Base.ImageLength: height,
        Base.BitsPerSample: (8 * values.itemsize,) * channels,
        Base.Compression: 1,
        Base.PhotometricInterpretation: 1 if channels < 3 else 2,
        Base.StripOffsets: 0,  # Pillow adds the length of the tags
        Base.SamplesPerPixel: channels,
        Base.RowsPerStrip: height,
        Base.StripByteCounts: values.nbytes,
        Base.ExtraSamples: None if channels % 2 else 2,
        Base.InterColorProfile: metadata.get("icc_profile"),
    }
    tags.update({tag: value for tag, value in layout.items() if value is not None})
    file.write(tags.tobytes().removeprefix(exif.HEADER))
    file.write(np.ascontiguousarray(values, values.dtype.newbyteorder("<")).data)


def _heif(values: np.ndarray, metadata: dict[str, Any], file: BinaryIO, options: dict[str, Any]) -> None:
    height, width, channels = np.atleast_3d(values).shape
    mode = ("L", "LA", "RGB", "RGBA")[channels - 1] + ";16"
    pillow_heif.encode(mode, (width, height), values.tobytes(), file, **options, **metadata)


WRITERS = {"PNG": _png, "TIFF": _tiff, "HEIF": _heif, "AVIF": avif.write}
