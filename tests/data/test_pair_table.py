from pathlib import Path

import pytest

from emb3dm.data.pairing import discover
from emb3dm.errors import UserError

FILES = ["a/é 1.jpg", "a/two, b.jpg", "b/x.png", "b/y.png", "b/z.png"]
CLEAN = 'hazy,clear\na/é 1.jpg,b/y.png\n"a/two, b.jpg",b/x.png\n,b/z.png\n'
SEMICOLONS = "hazy;clear\na/é 1.jpg;b/y.png\na/two, b.jpg;b/x.png\n;b/z.png\n"


def found(folder, content):
    for name in FILES:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    (folder / "Pairs.CSV").write_bytes(content if isinstance(content, bytes) else content.encode())
    return discover(folder)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
        "\n;;\n" + SEMICOLONS.replace("\n", ";\n;;\n"),
        CLEAN.replace("hazy,clear", '" Hazy Image ", "GT"'),
        CLEAN.replace("/", "\\").replace("é", "e\u0301").replace("y.png", "Y.PNG "),
        CLEAN + "./a/é 1.jpg,b/y.png",
        'clear,note,hazy\nb/y.png,,a/é 1.jpg\nb/x.png,"two\nlines","a/two, b.jpg"\nb/z.png,,\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    result = found(tmp_path, content)
    assert result.pairs == [(Path(FILES[1]), Path("b/x.png")), (Path(FILES[0]), Path("b/y.png"))]
    assert (result.clear, result.hazy, result.unknown, result.others) == ([Path("b/z.png")], [], [], [])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("", "first row must name"),
        ("hazy,clear\n", "lists no images"),
        (CLEAN.removeprefix("hazy,clear\n"), "first row must name"),
        ("hazy,clear,gt\n", "one `clear` column"),
        (CLEAN.replace('"', ""), "line 3: the row has 3 cells"),
        (CLEAN.replace('b.jpg"', "b.jpg"), "line 4: unexpected end"),
        (CLEAN.replace("b/y", "b/w"), "line 2: b/w.png is not the path of one image"),
        (CLEAN.replace("b/y", "../b/y"), "line 2: ../b/y.png is not"),
        (CLEAN + "a/é 1.jpg,b/x.png", "line 5: a/é 1.jpg is already listed"),
        (CLEAN + "b/z.png,b/x.png", "line 5: b/z.png is already listed"),
        ("hazy,clear,split\na/é 1.jpg,b/y.png,holdout", "line 2: split must be"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(tmp_path, content, cause):
    with pytest.raises(UserError, match=r"Pairs\.CSV") as raised:
        found(tmp_path, content)
    assert cause in str(raised.value)
