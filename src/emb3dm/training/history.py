"""A training's curve, as a table beside its weights."""

from pathlib import Path

from emb3dm.data.tables import read_table, write_table


def write_history(folder: Path, history: list[list[float]]) -> None:
    rows = ((int(step), round(loss, 6), round(score, 4)) for step, loss, score in history)
    write_table(folder / "history.csv", ("step", "loss", "validation_db"), rows)


def read_history(folder: Path) -> list[dict[str, float]]:
    return [{key: float(value) for key, value in row.items()} for row in read_table(folder / "history.csv")]
