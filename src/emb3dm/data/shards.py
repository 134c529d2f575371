"""Sharing a stage's work among processes, with the same result for any number of them."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class Shard(NamedTuple):
    number: int
    total: int

    def of[Item](self, items: Sequence[Item]) -> Sequence[Item]:
        """This shard's run of the items. The runs, in order, make up the whole."""
        return items[len(items) * self.number // self.total : len(items) * (self.number + 1) // self.total]


WHOLE = Shard(0, 1)


def join_shards(shards: Sequence[Path], joined: Path) -> None:
    """Concatenate the shards' stores, in the order given. Their JSON files are all the same."""
    joined.mkdir(parents=True, exist_ok=True)
    for file in shards[0].iterdir():
        with (joined / file.name).open("wb") as whole:
            for shard in shards[:1] if file.suffix == ".json" else shards:
                with (shard / file.name).open("rb") as part:
                    shutil.copyfileobj(part, whole)
