"""A module on disk: `config.json` says how to build it and `weights.safetensors` fills it."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from emb3dm.errors import UserError
from emb3dm.files import file_digest, write_json
from emb3dm.storage import writing

FORMAT_VERSION = 1


def save_tensors(location: str, tensors: dict[str, Tensor]) -> None:
    with writing(location) as scratch:
        try:
            save_file({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, scratch)
        except SafetensorError as error:
            raise OSError(f"cannot write {location}: {error}") from error
        scratch.chmod(0o644)  # safetensors makes files that only their owner can read


def save_module(folder: Path, module: nn.Module, config: dict[str, Any]) -> None:
    save_tensors(str(weights := folder / "weights.safetensors"), module.state_dict())
    header = {"format_version": FORMAT_VERSION, "weights_sha256": file_digest(weights)}
    write_json(folder / "config.json", header | config)


def load_module[Module: nn.Module](folder: Path, build: Callable[[dict[str, Any]], Module]) -> Module:
    """Build a module from the folder's config and load its weights, for inference."""
    if not (folder / "config.json").is_file():
        raise UserError(f"{folder} is not a model folder: it has no config.json")
    try:
        config = json.loads((folder / "config.json").read_bytes())
        if config["format_version"] > FORMAT_VERSION:
            raise UserError(
                f"{folder} has format version {config['format_version']}, and this emb3dm reads up to "
                f"{FORMAT_VERSION}: upgrade emb3dm"
            )
        if file_digest(folder / "weights.safetensors") != config["weights_sha256"]:
            raise ValueError("weights.safetensors is not the file that config.json was written with")
        module = build(config)
        module.load_state_dict(load_file(folder / "weights.safetensors"))
    except UserError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise UserError(f"the model in {folder} is damaged: {type(error).__name__}: {error}") from error
    return module.eval().requires_grad_(False)
