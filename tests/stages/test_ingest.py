import numpy as np
import pytest

from emb3dm.data.samples import read_samples
from emb3dm.data.tables import read_table
from emb3dm.errors import UserError
from tests.helpers import contents, hazed, run_stages, save, scene, tiny, write_pairs


def ingest(folder):
    return run_stages(folder, tiny(), last="split")


def test_it_reports_what_it_found_and_publishes_data_docs(tmp_path, capsys):
    data = write_pairs(tmp_path / "data", range(10))
    save(data / "trans/001_1.png", scene(50))
    save(data / "hazy/alone.png", scene(51))
    for name in ("<script>x<", "=1+1"):
        save(data / f"hazy/{name}.png", hazed(scene(52)))
        save(data / f"clear/{name}.png", scene(52))
    ingest(tmp_path)
    printed = capsys.readouterr().out
    assert "12 pairs, 1 unpaired hazy" in printed and "trans/001_1.png" in printed and "hazy/alone.png" in printed
    assert "identical files" in printed
    pages = b"".join(contents(tmp_path / "reports/data_docs").values())
    assert b"must be unique" in pages and b"<script>x<" not in pages
    cells = [cell for row in read_table(tmp_path / "artifacts/catalog.csv") for cell in row.values()]
    assert not any(cell.startswith("=") for cell in cells)


def test_the_border_of_sots_indoor_is_cropped(tmp_path):
    data = write_pairs(tmp_path / "data", range(10))
    save(data / "clear/1400.png", clear := scene(70, 480, 640))
    save(data / "hazy/1400_1.png", hazed(clear[10:-10, 10:-10]))
    [sample] = [each for each in read_samples(ingest(tmp_path) / "artifacts/catalog.csv") if each.scene == "1400"]
    assert np.array_equal(sample.read(data)[0], clear[10:-10, 10:-10])


def test_every_problem_is_named_at_once(tmp_path):
    data = write_pairs(tmp_path / "data", range(10))
    (data / "hazy/001.png").write_text("not an image")
    save(data / "clear/002.png", scene(2, 50, 56))
    with pytest.raises(UserError) as raised:
        ingest(tmp_path)
    for text in ("hazy/001.png: not a", "hazy/002.png (56x48) and clear/002.png (56x50)", "9 usable", "10 are needed"):
        assert text in str(raised.value)
    assert (tmp_path / "reports/data_docs/index.html").exists() and not (tmp_path / "artifacts/catalog.csv").exists()


def test_an_empty_folder_does_not_pass(tmp_path):
    (tmp_path / "data").mkdir()
    with pytest.raises(UserError, match="no images were found"):
        ingest(tmp_path)


def parts(folder):
    rows = read_table(folder / "artifacts/split/manifest.csv")
    return {row["hazy"].removeprefix("data/"): row["split"] for row in rows if row["hazy"]}


def test_swapped_folders_are_an_error_and_one_swapped_pair_a_warning(tmp_path, capsys):
    data = write_pairs(tmp_path / "data", range(10))
    save(data / "hazy/one.png", scene(40))
    save(data / "clear/one.png", hazed(scene(40)))
    ingest(tmp_path)
    assert "looks hazier than the hazy one:\n  hazy/one.png" in capsys.readouterr().out
    write_pairs(data / "more", range(20, 23))
    (data / "more/hazy").rename(data / "more/gt")
    (data / "more/clear").rename(data / "more/input")
    with pytest.raises(UserError, match=r"(?s)are swapped.*more/input/020\.png.*more/gt/020\.png"):
        ingest(tmp_path)


@pytest.mark.parametrize("protocol", ["scene", "paper"])
@pytest.mark.parametrize("given", [("test", "val"), ("test",), ("val",)])
def test_the_users_own_split_is_respected(tmp_path, protocol, given):
    write_pairs(tmp_path / "data/Train", range(10))
    for number, part in enumerate(given, 1):
        write_pairs(tmp_path / "data" / part, range(100 * number, 100 * number + 3))
    split = parts(run_stages(tmp_path, tiny(f"split.protocol={protocol}"), last="split"))
    for part in given:
        assert [name.split("/")[0] for name in split if split[name] == part] == [part] * 3
    assert {"test", "val", "paired"} <= set(split.values()) and len(split) == 10 + 3 * len(given)


def test_nothing_that_the_user_holds_out_is_trained_on(tmp_path, capsys):
    write_pairs(tmp_path / "data/train", range(10))
    write_pairs(tmp_path / "data/test", [9, 50])
    save(tmp_path / "data/test/hazy/alone.png", hazed(scene(60)))
    split, printed = parts(ingest(tmp_path)), capsys.readouterr().out
    assert split["test/hazy/009.png"] == "test" and not {"train/hazy/009.png", "test/hazy/alone.png"} & set(split)
    assert "train/hazy/009.png: shows a scene that you hold out for test" in printed and "alone.png: is held" in printed


def test_test_pairs_alone_say_what_is_missing(tmp_path):
    write_pairs(tmp_path / "data/test", range(10))
    with pytest.raises(UserError, match="other than those for test show 0 different scenes, and at least 2"):
        ingest(tmp_path)


def test_mixed_and_tiny_sizes_train_from_a_table(tmp_path):
    rows = ["hazy,clear,split"]
    for seed, shape in enumerate([(12, 15), (200, 31), (33, 400), *((40 + i, 50) for i in range(7))]):
        save(tmp_path / f"data/é {seed}.tif", hazed(scene(seed, *shape)))
        save(tmp_path / f"data/z/{9 - seed}.png", scene(seed, *shape))
        rows.append(f"é {seed}.tif,z/{9 - seed}.png,{'test' if seed == 5 else ''}")
    save(tmp_path / "data/unpaired/clear/dot.png", scene(0, 1, 1))
    (tmp_path / "data/pairs.csv").write_text("\n".join(rows), encoding="utf-8")
    run_stages(tmp_path, tiny("codec.working_size=null", "train_stage1.steps=2", "train_stage2.steps=2"))
    assert [name for name, part in parts(tmp_path).items() if part == "test"] == ["é 5.tif"]
