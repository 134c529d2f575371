"""Opening every image once, to learn what validation and the split need to know."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from emb3dm.data.duplicates import look
from emb3dm.data.images import read_photo
from emb3dm.data.pairing import Pairing, scene_of
from emb3dm.data.samples import DATA, Sample
from emb3dm.errors import UserError
from emb3dm.files import file_digest
from emb3dm.progress import track

READERS = 8


@dataclass(frozen=True)
class Facts:
    sha256: str | None = None
    look: str | None = None
    size: tuple[int, int] | None = None
    """Height and width."""
    problem: str | None = None


def inspect(data: Path, paths: Sequence[Path]) -> dict[Path, Facts]:
    def facts(path: Path) -> Facts:
        try:
            pixels = read_photo(data / path).pixels
        except UserError as error:
            return Facts(problem=str(error))
        return Facts(file_digest(data / path), look(pixels), (pixels.shape[0], pixels.shape[1]))

    with ThreadPoolExecutor(READERS) as pool:
        return dict(zip(paths, track(pool.map(facts, paths), "reading", len(paths)), strict=True))


def samples(found: Pairing, facts: dict[Path, Facts]) -> Iterator[Sample]:
    def sample(scene: str, **sides: Path) -> Sample:
        columns = {}
        for side, path in sides.items():
            columns[side] = DATA + path.as_posix()
            columns[f"{side}_sha256"], columns[f"{side}_look"] = str(facts[path].sha256), str(facts[path].look)
        # The quote keeps a spreadsheet from reading a name as a formula.
        return Sample(scene=f"'{scene}" if scene[:1] in "=+-@\t\r" else scene, **columns)

    yield from (sample(scene_of(clear), hazy=hazy, clear=clear) for hazy, clear in found.pairs)
    for side in ("hazy", "clear"):
        yield from (sample(path.as_posix(), **{side: path}) for path in getattr(found, side))
