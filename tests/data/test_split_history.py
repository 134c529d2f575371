from dataclasses import replace

import pytest

from emb3dm.data.samples import Sample
from emb3dm.data.split_history import read_history, write_history
from emb3dm.errors import UserError

HISTORY = {
    0: [Sample("test", 'é, "a"\nb', "data/a.png", "data/b.png", *(digit * 64 for digit in "0123"))],
    7: [Sample("train", "c", "data/c.png", hazy_sha256="a" * 64, hazy_look="b" * 64)],
}


@pytest.fixture
def path(tmp_path):
    write_history(path := tmp_path / "split-history.csv", HISTORY)
    return path


@pytest.mark.parametrize("form", ["{}", "\ufeff{}", "{}\n\n"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_editors_change_nothing(path, form, newline):
    path.write_text(form.format(path.read_text()), newline=newline)
    assert read_history(path) == HISTORY


@pytest.mark.parametrize("line", ["<<<<<<< HEAD", "0,test,a,a,b,1.2E+63,,,", "0,val,a,a,b,,,,"])
def test_a_damaged_row_is_named(path, line):
    path.write_text(path.read_text() + line)
    with pytest.raises(UserError, match=r"split-history\.csv, line 5"):
        read_history(path)


def test_training_wins_a_merge_and_a_later_file_wins_over_that(path, tmp_path):
    [tested] = HISTORY[0]
    write_history(merged := tmp_path / "merged.csv", {0: [trained := replace(tested, split="train"), tested]})
    assert read_history(merged) == {0: [trained]}
    assert read_history(merged, path) == HISTORY and read_history(path, merged) == HISTORY | {0: [trained]}
