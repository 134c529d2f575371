import numpy as np
import pytest

from emb3dm.data.samples import read_samples, read_table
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
