"""Opening every image once, to learn what validation and the split need to know."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from emb3dm.data.duplicates import SIDE, look
from emb3dm.data.images import holding
from emb3dm.data.names import part_of, scene_of
from emb3dm.data.pairing import Pairing
from emb3dm.data.pixels import to_batch
from emb3dm.data.samples import DATA, Sample
from emb3dm.errors import UserError
from emb3dm.files import file_digest
from emb3dm.progress import track
from emb3dm.threads import in_threads

FEWEST_TO_JUDGE = 3


@dataclass(frozen=True, slots=True)
class Facts:
    sha256: str | None = None
    look: str | None = None
    size: tuple[int, int] | None = None
    """Height and width."""
    contrast: float = 0.0
    shadows: float = 0.0
    """The level of the darkest tenth of the dark channel."""
    problem: str | None = None

    def hazier_than(self, other: "Facts") -> bool:
        """Haze both lowers contrast and lifts shadows. A change of exposure does only one of them."""
        return self.contrast < 0.95 * other.contrast and self.shadows > other.shadows + 0.01


def inspect(data: Path, paths: Sequence[Path]) -> dict[Path, Facts]:
    def facts(path: Path) -> Facts:
        try:
            with holding(data / path) as photo:
                height, width, _ = photo.pixels.shape
                small = to_batch(photo.pixels, (SIDE, SIDE))[0].contiguous()
        except UserError as error:
            return Facts(problem=str(error))
        contrast, shadows = small.diff().abs().mean(), small.amin(0).quantile(0.1)
        return Facts(file_digest(data / path), look(small), (height, width), float(contrast), float(shadows))

    return dict(zip(paths, track(in_threads(facts, paths), "reading", len(paths)), strict=True))


def samples(found: Pairing, facts: dict[Path, Facts]) -> Iterator[Sample]:
    """A sample's `split` is the part that the user gave it, if any."""

    def sample(scene: str, **sides: Path) -> Sample:
        first = next(iter(sides.values()))
        columns = {"split": found.parts.get(first) or part_of(first)}
        for side, path in sides.items():
            columns[side] = DATA + path.as_posix()
            columns[f"{side}_sha256"], columns[f"{side}_look"] = str(facts[path].sha256), str(facts[path].look)
        # The quote keeps a spreadsheet from reading a name as a formula.
        return Sample(scene=f"'{scene}" if scene.startswith(tuple("=+-@\t\r")) else scene, **columns)

    yield from (sample(scene_of(clear), hazy=hazy, clear=clear) for hazy, clear in found.pairs)
    for side in ("hazy", "clear"):
        yield from (sample(path.as_posix(), **{side: path}) for path in getattr(found, side))


def swapped(pairs: Sequence[tuple[Path, Path]], facts: dict[Path, Facts]) -> set[tuple[Path, Path]]:
    """The pairs whose clear image is the hazier one, if most are so: of all, or of a few or more in one folder."""
    by_folders = defaultdict(list)
    for hazy, clear in pairs:
        by_folders[hazy.parent, clear.parent].append((hazy, clear))
    found = set()
    for members in (pairs, *(group for group in by_folders.values() if len(group) >= FEWEST_TO_JUDGE)):
        reversed_ = {(hazy, clear) for hazy, clear in members if facts[clear].hazier_than(facts[hazy])}
        if 2 * len(reversed_) > len(members):
            found |= reversed_
    return found
