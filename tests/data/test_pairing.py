from pathlib import Path

import pytest

from emb3dm.data.names import part_of
from emb3dm.data.pairing import discover, pair_up
from emb3dm.errors import UserError

LAYOUTS = {
    "SOTS-indoor": {"hazy/1400_1.png": "gt/1400.png", "hazy/1400_10.png": "gt/1400.png"},
    "SOTS-outdoor": {"hazy/0001_0.8_0.2.jpg": "gt/0001.png", "hazy/0002_1_0.08.jpg": "gt/0002.png"},
    "ITS": {"hazy/1_1_0.90179.png": "clear/1.png", "hazy/11_1_0.8.png": "clear/11.png"},
    "O-HAZE": {"# O-HAZY NTIRE 2018/hazy/01_outdoor_hazy.JPG": "# O-HAZY NTIRE 2018/GT/01_outdoor_GT.jpg"},
    "one folder": {"NH-HAZE/01_hazy.png": "NH-HAZE/01_GT.png", "Dense_Haze/01_hazy.png": "Dense_Haze/01_GT.png"},
    "numbered": {"hazy/IMG_1.jpg": "clear/IMG_1.jpg", "hazy/IMG_1_2.jpg": "clear/IMG_1_2.jpg"},
    "one folder called haze": {"haze/01_hazy.png": "haze/01_GT.png", "haze/02-Input.png": "haze/02-Target.png"},
    "renamed truth": {"hazy/01_hazy.png": "GT/01_hazy.png"},
    "parts": {"train/INPUT/1.png": "train/Target/1.png", "test_hazy/1.png": "test_gt/1.png"},
    "nested": {"hazy/day 1/val/a.png": "clean/day 1/val/a.png", "hazy/day 2/val/a.png": "clean/day 2/val/a.png"},
    "a folder per scene": {"a/hazy.jpg": "a/gt.jpg", "b/hazy.jpg": "b/gt.jpg"},
    "accents": {"Foggy/e\u0301te\u0301 1.jpg": "Ground Truth/Été 1.png"},
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(layout):
    found = pair_up(map(Path, {*layout, *layout.values()}))
    assert {str(hazy): str(clear) for hazy, clear in found.pairs} == layout
    assert found.hazy == found.clear == found.unknown == []


def test_what_is_not_a_pair():
    names = ["trans/1_1.png", "hazy/2.png", "clear/3.png", "unpaired/hazy/4.png", "unpaired/clear/4.png"]
    found = pair_up(map(Path, names))
    assert found.pairs == [] and found.unknown == [Path("trans/1_1.png")]
    assert found.unmatched == [Path("hazy/2.png"), Path("clear/3.png")]
    assert (len(found.hazy), len(found.clear)) == (2, 2)


def test_an_ambiguous_match_names_the_files():
    with pytest.raises(UserError, match=r"(?s)hazy/1\.png.*gt/1\.jpg.*gt/1\.png"):
        pair_up(map(Path, ["hazy/1.png", "gt/1.jpg", "gt/1.png"]))


def test_a_numbered_image_is_not_given_another_images_partner():
    with pytest.raises(UserError, match=r"hazy/street_3\.jpg may be another haze of gt/street\.jpg"):
        pair_up(map(Path, ["hazy/street.jpg", "gt/street.jpg", "hazy/street_3.jpg", "gt/street_03.jpg"]))


def test_what_init_was_told_outweighs_the_folders_below():
    assert len(pair_up([Path("unpaired/clear/set-1/input/a.jpg")]).clear) == 1


def test_the_names_of_parts():
    parts = {"test_data": "test", "TestSet": "test", "SOTS_test": "test", "val2": "val", "Training": "train"}
    parts |= dict.fromkeys(("contest", "valley", "train_test_split", "trainval"), "")
    assert {name: part_of(Path(name, "hazy/1.png")) for name in parts} == parts


def test_a_folder_that_only_names_a_part_outweighs_one_that_has_the_word():
    parts = {"test/train station": "test", "RESIDE_train/test_gt": "test", "train/val": "val", "Test Set/val b": "test"}
    assert {name: part_of(Path(name, "1.png")) for name in parts} == parts
    with pytest.raises(UserError, match=r"SOTS_test/train station/1\.png name both test and train"):
        part_of(Path("SOTS_test/train station/1.png"))


def test_a_name_that_is_not_utf_8_is_named(tmp_path):
    (tmp_path / "caf\udce9.png").touch()
    with pytest.raises(UserError, match=r"(?s)not UTF-8.*caf"):
        discover(tmp_path)
