"""The run's report: one HTML file that needs no network."""

import base64
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from torch import Tensor

from emb3dm.data.images import encode_photo
from emb3dm.data.photo import Photo
from emb3dm.data.samples import Sample
from emb3dm.evaluation.pictures import shrunk
from emb3dm.files import write_text


def _data_uri(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _picture(pixels: Tensor, side: int, kind: str = "jpeg") -> str:
    return _data_uri(encode_photo(Photo(shrunk(pixels, side)), kind.upper()), kind)


def data_counts(samples: Sequence[Sample]) -> dict[str, tuple[int, int]]:
    """The number of samples and of scenes in each part of the split."""
    parts = [(s.split if s.is_pair else f"unpaired {'hazy' if s.hazy else 'clear'}", s.scene) for s in samples]
    counts, scenes = Counter(part for part, _ in parts), Counter(part for part, _ in set(parts))
    return {part: (counts[part], scenes[part]) for part in ("paired", "unpaired clear", "unpaired hazy", "val", "test")}


def write_report(path: Path, **content: Any) -> None:
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    environment.filters.update(picture=_picture, data_uri=_data_uri)
    write_text(path, environment.get_template("report.html").render(content))
