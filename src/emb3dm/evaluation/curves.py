"""Loss and validation curves, as SVG."""

import io
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from emb3dm.training.history import read_history

LABELS = {"loss": "training loss", "validation_db": "validation PSNR (dB)"}


def curves(title: str, folders: dict[str, Path]) -> dict[str, bytes]:
    """A chart for each column, by its caption, with a line for each of the trainings."""
    histories = {name: rows for name, folder in folders.items() if (rows := read_history(folder))}
    charts = {}
    for column, label in LABELS.items() if histories else ():
        figure, file = Figure((4.6, 2.8), layout="constrained"), io.BytesIO()
        axes = figure.subplots()
        for name, rows in histories.items():
            axes.plot([row["step"] for row in rows], [row[column] for row in rows], ".-", label=name)
        axes.set(xlabel="step", ylabel=label)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
        with rc_context({"svg.hashsalt": "emb3dm"}):
            figure.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
        charts[f"{title}: {label}"] = file.getvalue()
    return charts
