"""Reading `metrics.json`."""

import json
from pathlib import Path


def read_scores(metrics: Path) -> dict[str, float]:
    """The available scores, by names such as `test.psnr`."""
    return {
        f"{name}.{metric}": value
        for name, values in json.loads(metrics.read_bytes()).items()
        for metric, value in values.items()
        if value is not None
    }
