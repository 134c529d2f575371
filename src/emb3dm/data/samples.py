"""A sample (a pair, or an image alone), and the CSV tables that list samples."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from torch import Tensor

from emb3dm.data.images import read_photo
from emb3dm.data.tables import read_table, write_table
from emb3dm.errors import UserError
from emb3dm.files import file_digest

DATA = "data/"
"""Starts every path in a table, and stands for the data folder wherever that is."""

SMALLEST_SIDE = 11
"""A pair must hold SSIM's window."""


@dataclass(frozen=True)
class Sample:
    """A missing side has an empty path, SHA-256 and look (see `duplicates`)."""

    split: str = ""
    scene: str = ""
    hazy: str = ""
    clear: str = ""
    hazy_sha256: str = ""
    clear_sha256: str = ""
    hazy_look: str = ""
    clear_look: str = ""

    @property
    def is_pair(self) -> bool:
        return bool(self.hazy and self.clear)

    @property
    def content(self) -> tuple[str, str]:
        return self.hazy_sha256, self.clear_sha256

    def only(self, side: str) -> "Sample":
        """This sample's `hazy` or `clear` image, with no trace of the other."""
        kept = {name: value for name, value in asdict(self).items() if name.startswith(side)}
        return Sample(self.split, self.scene, **kept)

    def paths(self) -> list[Path]:
        """Where in the data folder its images lie, clear before hazy."""
        return [Path(path.removeprefix(DATA)) for path in (self.clear, self.hazy) if path]

    def read(self, data: Path) -> list[Tensor]:
        """The images, checked against their hashes if the table gave those."""
        for path, listed in zip(self.paths(), filter(None, (self.clear_sha256, self.hazy_sha256)), strict=False):
            if file_digest(data / path) != listed:
                raise UserError(f"{data / path} has changed since it was listed: run the pipeline again")
        images = [read_photo(data / path).pixels for path in self.paths()]
        return [without_border(images[0], images[1]), images[1]] if self.is_pair else images


def has_border(clear_size: tuple[int, ...], hazy_size: tuple[int, ...]) -> bool:
    """The clear images of SOTS-indoor have a 10-pixel border that the hazy ones lack."""
    return (clear_size, hazy_size) == ((480, 640), (460, 620))


def without_border(clear: Tensor, hazy: Tensor) -> Tensor:
    return clear[10:-10, 10:-10] if has_border(clear.shape[:2], hazy.shape[:2]) else clear


def check_comparable(image: Tensor, clear: Tensor, name: object, clear_name: object) -> None:
    if clear.shape != image.shape:
        sizes = [f"{each.shape[1]}x{each.shape[0]}" for each in (image, clear)]
        raise UserError(f"{name} is {sizes[0]} but {clear_name} is {sizes[1]}")
    if min(image.shape[:2]) < SMALLEST_SIDE:
        raise UserError(f"{name} has a side under {SMALLEST_SIDE} pixels, too small for SSIM")


def write_samples(path: Path, samples: Iterable[Sample], columns: Sequence[str] = ()) -> None:
    columns = columns or [column.name for column in fields(Sample)]
    write_table(path, columns, ([getattr(sample, column) for column in columns] for sample in samples))


def read_samples(path: Path) -> list[Sample]:
    return [Sample(**row) for row in read_table(path)]
