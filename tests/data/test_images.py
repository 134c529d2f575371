import io
import struct
import zlib

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps, PngImagePlugin
from PIL.ExifTags import IFD, Base

from emb3dm import read_photo, write_photo
from emb3dm.data.images import EXTENSIONS, FORMATS, encode_photo
from emb3dm.data.photo import Photo
from emb3dm.errors import UserError
from tests.helpers import ROOT, save, scene

pillow_heif.register_heif_opener()
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
DEEP = np.random.default_rng(0).integers(0, 2**16, (9, 13, 4), np.uint16)


def camera_tags(orientation=1):
    exif = Image.Exif()
    exif.update({Base.Orientation: orientation, Base.Make: "Maker", IFD.Exif: {Base.LensModel: "Lens"}})
    return exif.tobytes()


def assert_keeps_the_tags(path):
    with Image.open(path) as image:
        exif = image.getexif()
        assert (exif[Base.Make], exif.get_ifd(IFD.Exif)[Base.LensModel]) == ("Maker", "Lens")
        assert exif.get(Base.Orientation, 1) == 1 and image.info["icc_profile"] == PROFILE


def error(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_every_format_round_trips(tmp_path, extension):
    pixels = scene(0, 200, 240)
    write_photo(tmp_path / f"out{extension}", read_photo(save(tmp_path / "in.png", pixels)))
    assert np.abs(read_photo(tmp_path / f"out{extension}").pixels.numpy() - pixels.astype(int)).mean() < 2.5


@pytest.mark.parametrize(
    "pixels", [scene(0)[..., 0], np.dstack([scene(0), scene(1)[..., 0]]), scene(0)[..., 0] * np.uint16(300)]
)
def test_grey_alpha_and_sixteen_bit_grey_are_kept(tmp_path, pixels):
    write_photo(tmp_path / "out.png", read_photo(save(tmp_path / "in.png", pixels)))
    assert np.array_equal(np.array(Image.open(tmp_path / "out.png")), pixels)


@pytest.mark.parametrize("extension", ["jpg", "png", "tif", "webp", "avif", "heic"])
def test_orientation_is_applied_once_and_metadata_is_kept(tmp_path, extension):
    pixels = scene(0, 200, 240)
    given = save(tmp_path / f"in.{extension}", pixels, exif=camera_tags(6), icc_profile=PROFILE)
    write_photo(result := tmp_path / f"out.{extension}", read_photo(given))
    assert error(Image.open(result), np.rot90(pixels, -1)) < 5
    assert_keeps_the_tags(result)


@pytest.mark.parametrize("extension", ["png", "tif", "webp", "avif", "heic"])
def test_alpha_is_kept(tmp_path, extension):
    pixels = np.dstack([scene(0), scene(1)[..., 0] + 20])
    write_photo(tmp_path / f"out.{extension}", read_photo(save(tmp_path / "in.png", pixels)))
    assert error(read_photo(tmp_path / f"out.{extension}").alpha, pixels[..., 3]) < 2


@pytest.mark.parametrize(("mode", "options"), [("RGB", {"progressive": True}), ("CMYK", {}), ("L", {})])
def test_kinds_of_jpeg(tmp_path, mode, options):
    image = Image.fromarray(scene(0, 200, 240)).convert(mode)
    image.save(tmp_path / "in.jpg", quality=95, **options)
    photo = read_photo(tmp_path / "in.jpg")
    assert error(photo.pixels, image.convert("RGB")) < 2 and photo.grey == (mode == "L")


def test_a_palette_with_a_transparent_entry(tmp_path):
    image = Image.fromarray(scene(0)).quantize(16)
    image.save(tmp_path / "in.png", transparency=3)
    photo = read_photo(tmp_path / "in.png")
    assert error(photo.pixels, image.convert("RGB")) == 0 and np.array_equal(photo.alpha == 0, np.array(image) == 3)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_sixteen_bit_png_is_exact(channels):
    values = DEEP[..., :channels].squeeze().copy()
    result = encode_photo(read_photo(imagecodecs.png_encode(values)), "PNG")
    assert np.array_equal(imagecodecs.png_decode(result), values)


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("options", [{}, {"compression": "lzw"}, {"byteorder": ">"}, {"planarconfig": "separate"}])
def test_sixteen_bit_tiff_is_exact(tmp_path, channels, options):
    values = DEEP[..., :channels].squeeze()
    if channels == 1:
        options = {key: value for key, value in options.items() if key != "planarconfig"}
    stored = np.moveaxis(values, -1, 0) if "planarconfig" in options else values
    tifffile.imwrite(tmp_path / "in.tif", stored, photometric="rgb" if channels > 1 else None, **options)
    write_photo(tmp_path / "out.tif", read_photo(tmp_path / "in.tif"))
    assert np.array_equal(tifffile.imread(tmp_path / "out.tif"), values)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_sixteen_bit_colour_is_turned_as_eight_bit_is(tmp_path, orientation):
    shallow = Image.open(save(tmp_path / "8.png", scene(0), exif=camera_tags(orientation)))
    expected, deep = np.array(ImageOps.exif_transpose(shallow)) * np.uint16(257), scene(0) * np.uint16(257)
    write_photo(tmp_path / "in.png", Photo.from_array(deep, {"exif": camera_tags(orientation)}))
    tifffile.imwrite(tmp_path / "in.tif", deep, extratags=[(Base.Orientation, "H", 1, orientation)])
    for name in ("in.png", "in.tif"):
        assert np.array_equal(read_photo(encode_photo(read_photo(tmp_path / name), "PNG")).pixels, expected)


@pytest.mark.parametrize("extension", ["png", "tif", "heic", "avif"])
def test_deep_files_keep_depth_and_metadata_through_two_writes(tmp_path, extension):
    deep = scene(0, 200, 240) * np.uint16(257)
    write_photo(tmp_path / f"1.{extension}", Photo.from_array(deep, {"exif": camera_tags(), "icc_profile": PROFILE}))
    write_photo(result := tmp_path / f"2.{extension}", read_photo(tmp_path / f"1.{extension}"))
    assert error(read_photo(result).pixels.numpy(), deep) < 2.5 * 257
    assert_keeps_the_tags(result)


@pytest.mark.parametrize("bits", [8, 10, 12])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_avif_keeps_its_depth_and_colour_tags(bits, channels):
    levels = np.linspace(0, 2**bits - 1, 64 * 64).round().reshape(64, 64, 1).repeat(channels, 2).squeeze()
    values = levels.astype(np.uint8 if bits == 8 else np.uint16)
    photo = read_photo(imagecodecs.avif_encode(values, bitspersample=bits, primaries=9, transfer=16))
    white = 255 if bits == 8 else 65535
    assert error(photo.pixels[..., 0] / white, np.atleast_3d(levels)[..., 0] / (2**bits - 1)) < 2e-5
    photo.metadata.update(exif=camera_tags(), icc_profile=PROFILE)
    result = encode_photo(photo, "AVIF")
    assert_keeps_the_tags(io.BytesIO(result))
    assert pillow_heif.open_heif(result).info["bit_depth"] == min(bits, 10) and b"nclx\0\x09\0\x10" in result
    assert error(read_photo(result).to_array(), photo.to_array()) < white / 200
    assert b"nclx\0\x09\0\x10" in encode_photo(read_photo(result), "AVIF")


@pytest.mark.parametrize(("scale", "bits"), [(np.uint8(1), 8), (np.uint16(4), 10)])
def test_colour_tags_pass_through_every_format_that_has_them_and_no_other(scale, bits):
    content = imagecodecs.avif_encode(scene(0) * scale, bitspersample=bits, primaries=12, transfer=13)
    for format_name in ("PNG", "HEIF", "PNG", "AVIF"):
        content = encode_photo(read_photo(content), format_name)
        assert (b"cICP\x0c\x0d\0\1" if format_name == "PNG" else b"nclx\0\x0c\0\x0d") in content
    with pytest.raises(UserError, match=r"JPEG cannot hold .* colour tags"):
        encode_photo(read_photo(content), "JPEG")


def test_the_first_frame_of_a_ten_bit_animation():
    frames = np.stack([scene(seed) * np.uint16(4) for seed in range(5)])
    assert error(read_photo(imagecodecs.avif_encode(frames, 90, speed=9, bitspersample=10)).pixels, scene(0)) < 5


@pytest.mark.parametrize(("name", "scale"), [("plain", 1), ("turned", 257)])
def test_what_an_avif_crops_away_stays_away(name, scale):
    """From `avifenc --crop 4,2,21,13`; the second also has `-d 10 --irot 1 --imir 1`."""
    y, x = np.mgrid[2:15, 4:25]
    expected = np.dstack([8 * x, 10 * y, np.full_like(x, 90), 255 - x - y])
    expected = expected if name == "plain" else np.rot90(expected)[:, ::-1]
    values = read_photo(ROOT / f"tests/fixtures/cropped/{name}.avif").to_array()
    np.testing.assert_allclose(values / scale, expected, atol=2.5)


def test_the_first_frame_of_an_animated_avif(tmp_path):
    Image.fromarray(scene(0)).save(tmp_path / "in.avif", save_all=True, append_images=[Image.fromarray(scene(1))])
    pixels = read_photo(tmp_path / "in.avif").pixels
    assert error(pixels, scene(0)) < error(pixels, scene(1)) / 3


def ink_profile(lightness):
    """A CMYK profile in which the black ink alone takes the paper from one Lab lightness, of 255, to another."""
    corners = bytes(value for _ in range(8) for level in lightness for value in (level, 128, 128))
    identity = struct.pack(">9i", *(65536 * np.eye(3, dtype=int)).flat)
    table = (
        b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + identity + bytes(range(256)) * 4 + corners + bytes(range(256)) * 3
    )
    header = struct.pack(">I4xB3x4s4s4s12x4s88x", 144 + len(table), 2, b"prtr", b"CMYK", b"Lab ", b"acsp")
    return header + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table


def test_cmyk_goes_through_its_profile(tmp_path):
    Image.new("CMYK", (16, 16), (255, 0, 0, 128)).save(tmp_path / "in.jpg", icc_profile=ink_profile((255, 0)))
    photo = read_photo(tmp_path / "in.jpg")
    assert error(photo.pixels, 119) < 2  # sRGB's grey of lightness 50, and not the dark cyan of a plain conversion
    assert ImageCms.ImageCmsProfile(io.BytesIO(photo.metadata["icc_profile"])).profile.xcolor_space == "RGB "


@pytest.mark.parametrize("format_name", FORMATS)
@pytest.mark.parametrize("shape", [(1, 1), (3, 7), (33, 5001)])
def test_any_size_in_any_format(format_name, shape):
    photo = read_photo(encode_photo(Photo.from_array(np.full((*shape, 3), 255, np.uint8)), format_name))
    assert photo.pixels.shape == (*shape, 3) and photo.format == format_name and photo.pixels.min() > 250


@pytest.mark.parametrize(("format_name", "width"), [("WEBP", 17_000), ("HEIF", 5001)])
def test_a_size_that_the_format_cannot_hold_is_a_plain_error(format_name, width):
    with pytest.raises(UserError, match=f"cannot be written as {format_name}"):
        encode_photo(Photo.from_array(np.zeros((2, width, 3), np.uint8)), format_name)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [16_000, 100_000])
def test_a_file_past_the_limit_is_refused_from_its_header(side):
    content = bytearray(encode_photo(Photo.from_array(scene(0)), "PNG"))
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(UserError, match="more than 250 megapixels"):
        read_photo(bytes(content))


@pytest.mark.parametrize("format_name", FORMATS)
@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_a_cut_file_is_never_taken_as_whole(format_name, scale):
    content = encode_photo(Photo.from_array(scene(0) * scale), format_name)
    for length in range(0, len(content) * 9 // 10, len(content) // 20):
        with pytest.raises(UserError):
            read_photo(content[:length])


def test_content_decides_the_format(tmp_path):
    assert read_photo(save(tmp_path / "really-jpeg.png", scene(0), format="JPEG")).pixels.shape == (48, 56, 3)
    frames = [Image.fromarray(scene(1))]
    stereo = save(tmp_path / "stereo.JPG", scene(0), format="MPO", save_all=True, append_images=frames, quality=95)
    assert np.abs(read_photo(stereo).pixels.numpy() - scene(0).astype(int)).mean() < 8


def test_a_cut_file_is_named(tmp_path):
    path = save(tmp_path / "cut.jpg", scene(0))
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(UserError, match=r"cut\.jpg.*truncated"):
        read_photo(path)


@pytest.mark.parametrize("extension", ["jpg", "png", "tif", "webp", "avif", "heic"])
def test_a_cameras_odd_tags_change_nothing(tmp_path, extension):
    """A stale width, and a resolution that is text."""
    entries = [(Base.ImageWidth, 3, 1, b"\x09\0\0\0"), (Base.Orientation, 3, 1, b"\6\0\0\0"), (282, 2, 3, b"72\0\0")]
    block = b"Exif\0\0II*\0\x08\0\0\0\3\0" + b"".join(struct.pack("<HHI4s", *each) for each in entries) + bytes(4)
    given = save(tmp_path / "in.jpg", pixels := scene(0, 200, 240), exif=block, quality=95)
    write_photo(tmp_path / f"out.{extension}", read_photo(given))
    assert error(read_photo(tmp_path / f"out.{extension}").pixels, np.rot90(pixels, -1)) < 5


def test_an_exif_block_of_junk_is_dropped(tmp_path):
    photo = read_photo(save(tmp_path / "in.png", scene(0), exif=b"no EXIF at all"))
    assert error(photo.pixels, scene(0)) == 0 and "exif" not in photo.metadata


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_colours_that_are_described_without_a_profile_stay_so(tmp_path, scale):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 55555))
    wide = {"color_primaries": 9, "transfer_characteristics": 18, "matrix_coefficients": 9, "full_range_flag": 1}
    for extension, metadata in (("png", {"pnginfo": chunks}), ("heic", {"nclx_profile": wide})):
        write_photo(tmp_path / f"in.{extension}", Photo.from_array(scene(0, 200, 240) * scale, metadata))
        write_photo(tmp_path / f"out.{extension}", read_photo(tmp_path / f"in.{extension}"))
    assert Image.open(tmp_path / "out.png").info["gamma"] == 0.55555
    assert pillow_heif.open_heif(tmp_path / "out.heic").info["nclx_profile"].items() >= wide.items()
    assert error(read_photo(tmp_path / "out.heic").pixels.numpy() / scale, scene(0, 200, 240)) < 3


@pytest.mark.parametrize("format_name", ["JPEG", "BMP"])
def test_only_real_transparency_is_refused_where_it_would_be_lost(format_name):
    pixels = np.full((5, 5, 4), 255, np.uint8)
    assert read_photo(encode_photo(Photo.from_array(pixels), format_name)).alpha is None
    with pytest.raises(UserError, match="transparency"):
        encode_photo(Photo.from_array(pixels // 2), format_name)


def test_sixteen_bit_tiffs_other_conventions_give_the_same_picture(tmp_path):
    tifffile.imwrite(tmp_path / "white.tif", ~DEEP[..., 0], photometric="miniswhite")
    assert np.array_equal(read_photo(tmp_path / "white.tif").to_array(), DEEP[..., 0])
    tifffile.imwrite(tmp_path / "twelve.tif", DEEP[..., 0] >> 4, bitspersample=12)
    assert error(read_photo(tmp_path / "twelve.tif").to_array(), DEEP[..., 0]) < 16
    straight = np.dstack([DEEP[..., :3], DEEP[..., 3] | 0x8000])
    stored = np.dstack([(straight[..., :3] / 65535 * straight[..., 3:]).round().astype(np.uint16), straight[..., 3]])
    tifffile.imwrite(tmp_path / "alpha.tif", stored, photometric="rgb", extrasamples=["assocalpha"])
    np.testing.assert_allclose(read_photo(tmp_path / "alpha.tif").to_array().astype(int), straight, atol=1)


def test_lab_becomes_srgb_and_says_so(tmp_path):
    lab = ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")).tobytes()
    Image.fromarray(scene(0)).convert("LAB").save(tmp_path / "in.tif", icc_profile=lab)
    photo = read_photo(tmp_path / "in.tif")
    assert error(photo.pixels, scene(0)) < 2
    profile = ImageCms.ImageCmsProfile(io.BytesIO(photo.metadata["icc_profile"])).profile
    assert profile.xcolor_space == "RGB " and profile.creation_date.year < 2020


def test_a_floating_point_tiff_is_named_as_such(tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", scene(0) / np.float32(255), photometric="rgb")
    with pytest.raises(UserError, match="floating-point"):
        read_photo(tmp_path / "in.tif")


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
@pytest.mark.parametrize("place", [33, -12], ids=["before the pixels", "after them"])
@pytest.mark.parametrize("key", ["exif", "APP1"])
def test_exif_in_a_pngs_text_is_applied_and_kept(scale, place, key):
    block, content, chunk = camera_tags(6), imagecodecs.png_encode(scene(0) * scale), io.BytesIO()
    PngImagePlugin.putchunk(chunk, b"tEXt", f"Raw profile type {key}\0\nexif\n{len(block):8}\n{block.hex()}\n".encode())
    photo = read_photo(content[:place] + chunk.getvalue() + content[place:])
    assert np.array_equal(photo.pixels, np.rot90(scene(0) * scale, -1))
    tags = Image.open(io.BytesIO(encode_photo(photo, "PNG"))).getexif()
    assert (tags[Base.Make], tags[Base.Orientation]) == ("Maker", 1)


def test_names_outside_ascii_pass_through_a_tiff(tmp_path):
    name, tags = "© Zoë 张伟".encode(), Image.Exif()
    tags.update({Base.Copyright: name, IFD.Exif: {Base.LensModel: "?" * len(name)}})
    block = tags.tobytes().replace(b"?" * len(name), name)
    tiff = encode_photo(read_photo(save(tmp_path / "in.jpg", scene(0), exif=block)), "TIFF")
    assert tiff.count(name) == encode_photo(read_photo(tiff), "JPEG").count(name) == 2


def test_write_photo_names_the_type_that_it_takes(tmp_path):
    with pytest.raises(TypeError, match="expected a Photo"):
        write_photo(tmp_path / "out.png", scene(0))
