"""`split-history.csv`: each sample's side, for each seed. Users keep it in Git, so merges and editors touch it."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import astuple, fields
from pathlib import Path

from emb3dm.data.samples import Sample
from emb3dm.data.tables import write_table
from emb3dm.errors import UserError
from emb3dm.files import read_text

COLUMNS = ["seed", *(column.name for column in fields(Sample))]
HASH = "([0-9a-f]{64})?"
CELLS = [re.compile(cell, re.DOTALL) for cell in (r"\d+", "test|train", ".*", ".*", ".*", HASH, HASH, HASH, HASH)]

History = dict[int, list[Sample]]


def _rows(path: Path) -> Iterator[tuple[int, Sample]]:
    reader = csv.reader(io.StringIO(read_text(path) if path.exists() else "", newline=""))
    for row in reader:
        if len(row) == len(CELLS) and all(map(re.Pattern.fullmatch, CELLS, row)):
            yield int(row[0]), Sample(*row[1:])
        elif any(row) and row != COLUMNS:
            raise UserError(
                f"{path}, line {reader.line_num}, is not as emb3dm wrote it. After a merge, keep the rows of "
                "both sides and delete the conflict's markers; otherwise restore the file from Git."
            )


def read_history(*paths: Path) -> History:
    """A later file outweighs an earlier one. Within a file, `train` outweighs `test`: some model has seen that one."""
    rows = (row for path in paths for row in sorted(_rows(path), key=lambda row: row[1].split == "train"))
    history: History = {}
    for (seed, _), sample in {(seed, sample.content): sample for seed, sample in rows}.items():
        history.setdefault(seed, []).append(sample)
    return history


def write_history(path: Path, history: History) -> None:
    write_table(path, COLUMNS, sorted((seed, *astuple(each)) for seed, samples in history.items() for each in samples))
