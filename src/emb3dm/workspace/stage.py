"""Running one stage on a workspace's files, as `dvc.yaml` asks."""

import subprocess
from pathlib import Path

from emb3dm.config.params import read_params
from emb3dm.errors import UserError
from emb3dm.files import digest, file_digest
from emb3dm.stages.call import Context, call_stage
from emb3dm.stages.graph import PATHS, STAGES
from emb3dm.stages.sources import code_digest


def git_commit(repository: Path) -> str:
    result = subprocess.run(["git", "rev-parse", "HEAD"], cwd=repository, capture_output=True, text=True, check=False)
    return "unknown" if result.returncode else result.stdout.strip()


def run_stage(name: str) -> None:
    """Stages that see the same parameters, data and code belong to one pipeline run."""
    if name not in STAGES:
        raise UserError(f"there is no stage {name!r}; the stages are {', '.join(STAGES)}")
    params = read_params(Path("params.yaml"))
    paths = {key: Path(path) for key, path in PATHS.items()}
    lineage = {
        "git_commit": git_commit(Path()),
        "data_hash": file_digest(paths["catalog"]) if paths["catalog"].exists() else "",
        "code_hash": code_digest(*STAGES),
    }
    key = digest(params.model_dump(), lineage["data_hash"], lineage["code_hash"], str(Path.cwd()))
    call_stage(name, params, paths, Context(key, lineage, Path("checkpoints")))
