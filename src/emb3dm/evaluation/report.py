"""The run's report: one HTML file that needs no network."""

import base64
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from emb3dm.files import write_text


def _data_uri(path: Path) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(path.read_bytes()).decode()


def write_report(path: Path, **content: Any) -> None:
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    environment.filters["data_uri"] = _data_uri
    write_text(path, environment.get_template("report.html").render(content))
