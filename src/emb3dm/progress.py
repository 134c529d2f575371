"""Progress bars with the time left, on standard error."""

import sys
from collections.abc import Iterable

from tqdm import tqdm

from emb3dm.processes import is_leader


def track[Item](items: Iterable[Item], name: str, total: int | None = None, done: int = 0) -> "tqdm[Item]":
    """Refreshes rarely where it goes to a log rather than a terminal, and shows in one process only."""
    return tqdm(
        items,
        name,
        total,
        initial=done,
        mininterval=0.2 if sys.stderr.isatty() else 15,
        smoothing=0.05,
        disable=not is_leader(),
    )
