import numpy as np
import pytest
from PIL import Image, ImageCms

from emb3dm.data.images import EXTENSIONS, find_files, read_photo, write_photo
from emb3dm.errors import UserError
from tests.helpers import save, scene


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


def test_orientation_is_applied_once_and_metadata_is_kept(tmp_path):
    exif, profile = Image.Exif(), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif[0x0112], exif[0x010F] = 6, "Maker"
    write_photo(tmp_path / "out.jpg", read_photo(save(tmp_path / "in.jpg", scene(0), exif=exif, icc_profile=profile)))
    result = Image.open(tmp_path / "out.jpg")
    assert result.size == (48, 56) and dict(result.getexif()) == {0x010F: "Maker"}
    assert result.info["icc_profile"] == profile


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


def test_finding_skips_litter_and_link_loops(tmp_path):
    save(tmp_path / "a/1.PNG", scene(0))
    for name in ("a/._1.png", "Thumbs.db", "notes.txt"):
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    (tmp_path / "b").symlink_to(tmp_path / "a")
    assert [[str(path) for path in paths] for paths in find_files(tmp_path)] == [["a/1.PNG", "b/1.PNG"], ["notes.txt"]]
