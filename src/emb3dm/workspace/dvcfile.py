"""`dvc.yaml`, written from the stage table and each stage's imports."""

import io
from typing import Any

from ruamel.yaml import YAML

from emb3dm.stages.graph import PATHS, STAGES
from emb3dm.stages.sources import source_files

SOURCE_REMOTE = "emb3dm-source"
"""A workspace reaches the installed source through this DVC remote, which is only an alias for a
folder. `dvc.lock` therefore holds no path of one machine."""

# Git keeps these small files. That also stops DVC from replaying a registration from its run
# cache, which would leave the `challenger` alias on another model.
IN_GIT = {"history": {"cache": False, "persist": True}, "registration": {"cache": False}}


def dvc_yaml(source: str = f"remote://{SOURCE_REMOTE}") -> str:
    stages: dict[str, dict[str, Any]] = {}
    for name, stage in STAGES.items():
        outputs = [key for key in stage.outputs if key != "metrics"]
        stages[name] = {
            "cmd": f"emb3dm stage {name}",
            "params": list(stage.sections),
            "deps": [*(PATHS[key] for key in stage.inputs), *(f"{source}/{file}" for file in source_files(name))],
            "outs": [{PATHS[key]: IN_GIT[key]} if key in IN_GIT else PATHS[key] for key in outputs],
        }
        if "metrics" in stage.outputs:
            stages[name]["metrics"] = [{PATHS["metrics"]: {"cache": False}}]
    plots = [
        {column: {"x": "step", "y": {f"{PATHS[key]}/history.csv": column for key in ("stage1", "stage2")}}}
        for column in ("loss", "validation_db")
    ]
    text = io.StringIO()
    YAML().dump({"stages": stages, "plots": plots}, text)
    return f"# Written by `emb3dm sync`, which replaces this file.\n{text.getvalue()}"
