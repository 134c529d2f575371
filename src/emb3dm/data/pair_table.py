"""Reading `pairs.csv`, in which users pair images whose names follow no rule."""

import csv
import io
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from emb3dm.data.names import PARTS, named_side
from emb3dm.errors import UserError, listing
from emb3dm.files import read_text

TABLE = "pairs.csv"


class Row(NamedTuple):
    hazy: Path | None
    clear: Path | None
    part: str


def is_table(path: Path) -> bool:
    return path.name.casefold() == TABLE


def _cells(table: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row that is not empty, with its line's number, by the columns `hazy`, `clear` and `split`."""
    text = read_text(table)
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
        rows = (cells for row in reader if any(cells := [cell.strip() for cell in row]))
        try:
            columns = [named_side(name) or name.casefold() for name in next(rows, [])]
        except csv.Error:
            continue
        if columns.count("hazy") == columns.count("clear") == 1 >= columns.count("split"):
            break
    else:
        raise UserError(f"{table}: its first row must name one `hazy` and one `clear` column, and at most one `split`")
    try:
        for cells in rows:
            if len(cells) < 2 or any(cells[len(columns) :]):
                raise csv.Error(f"the row has {len(cells)} cells, and the header {len(columns)}")
            yield reader.line_num, dict(zip(columns, cells, strict=False))
    except csv.Error as error:
        raise UserError(f"{table}, line {reader.line_num}: {error}") from error


def _spelling(path: str) -> str:
    return unicodedata.normalize("NFC", posixpath.normpath(path.replace("\\", "/")))


def read_pair_table(folder: Path, table: Path, images: Iterable[Path]) -> list[Row]:
    """`table` and `images` are relative to `folder`, and the table's paths to the table."""
    by_name = defaultdict(list)
    for image in images:
        by_name[_spelling(image.as_posix()).casefold()].append(image)
    rows: dict[Row, None] = {}
    roles: dict[Path, object] = {}
    problems = []

    def find(cell: str) -> Path | None:
        if not cell:
            return None
        wanted = _spelling(f"{table.parent.as_posix()}/{cell}")
        alike = [] if cell.startswith("/") else by_name.get(wanted.casefold(), [])
        if len(found := [image for image in alike if _spelling(image.as_posix()) == wanted] or alike) != 1:
            raise UserError(f"{cell} is not the path of one image, relative to {table.name}")
        return found[0]

    for line, cells in _cells(folder / table):
        try:
            if (part := cells.get("split", "").casefold()) and part not in PARTS:
                raise UserError(f"split must be train, val, test or empty, not {cells['split']}")
            row = Row(find(cells.get("hazy", "")), find(cells.get("clear", "")), PARTS.get(part, ""))
            # A clear image may have many hazy ones; nothing else may be listed in two ways.
            for path, role in ((row.hazy, row), (row.clear, "clear")):
                if path and roles.setdefault(path, role) != role:
                    raise UserError(f"{path} is already listed with another partner, side or split")
            rows[row] = None
        except UserError as error:
            problems.append(f"line {line}: {error}")
    if problems or not rows:
        raise UserError(f"{folder / table}:\n{listing(problems or ['it lists no images'])}")
    return list(rows)
