"""`split-history.csv`: each sample's side, for each seed. Users keep it in Git, so merges and editors touch it."""

import csv
import io
import re
from dataclasses import astuple, fields
from pathlib import Path

from emb3dm.data.samples import Sample
from emb3dm.data.tables import write_table
from emb3dm.errors import UserError
from emb3dm.files import read_text

COLUMNS = ["seed", *(column.name for column in fields(Sample))]
HASH = "([0-9a-f]{64})?"
CELLS = [r"\d+", "test|train", ".*", ".*", ".*", HASH, HASH, HASH, HASH]

History = dict[int, list[Sample]]


def read_history(path: Path) -> History:
    history: History = {}
    reader = csv.reader(io.StringIO(read_text(path) if path.exists() else "", newline=""))
    for row in reader:
        if len(row) == len(CELLS) and all(map(re.fullmatch, CELLS, row, [re.DOTALL] * len(row))):
            history.setdefault(int(row[0]), []).append(Sample(*row[1:]))
        elif any(row) and row != COLUMNS:
            raise UserError(
                f"{path}, line {reader.line_num}, is not as emb3dm wrote it. After a merge, keep the rows of "
                "both sides and delete the conflict's markers; otherwise restore the file from Git."
            )
    return history


def write_history(path: Path, history: History) -> None:
    write_table(path, COLUMNS, sorted((seed, *astuple(each)) for seed, samples in history.items() for each in samples))
