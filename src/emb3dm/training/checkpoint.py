"""Everything that a training run needs to go on exactly where it stopped, in one file."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from torch.optim import Optimizer

from emb3dm.errors import UserError
from emb3dm.storage import reading
from emb3dm.weights import save_tensors

Tensors = dict[str, Tensor]


@dataclass
class Progress:
    history: list[list[float]] = field(default_factory=list)
    """A row per validation: step, mean loss since the last one, score."""
    best: Tensors = field(default_factory=dict)
    """The latest averaged weights whose score was near the highest."""
    step: int = 0
    loss_sum: float = 0.0
    """Total loss of the steps since the last validation."""


def state_of(optimizer: Optimizer, weights: Mapping[str, Tensor]) -> Tensors:
    return {
        f"{name}:{key}": value
        for name, weight in weights.items()
        for key, value in optimizer.state.get(weight, {}).items()
    }


def restore_state(optimizer: Optimizer, weights: Mapping[str, Tensor], saved: Tensors) -> None:
    for entry, value in saved.items():
        name, key = entry.split(":")
        if (weight := weights.get(name)) is not None:
            # The fused step needs each moment laid out in memory as its weight is.
            restored = value.to(weight.device) if key == "step" else torch.empty_like(weight).copy_(value)
            optimizer.state[weight][key] = restored


def save_checkpoint(location: str, progress: Progress, parts: dict[str, Tensors]) -> None:
    counters = {
        "history": torch.tensor(progress.history, dtype=torch.float64),
        "position": torch.tensor([progress.step, progress.loss_sum], dtype=torch.float64),
    }
    groups = {**parts, "best": progress.best, "progress": counters}
    save_tensors(location, {f"{group}/{name}": value for group, part in groups.items() for name, value in part.items()})


def load_checkpoint(location: str | None) -> tuple[Progress, dict[str, Tensors]]:
    """With no checkpoint, the progress of a new run and no parts."""
    with reading(location) if location else nullcontext() as path:
        if path is None:
            return Progress(), {}
        parts: dict[str, Tensors] = {}
        try:
            tensors = load_file(path)
        except SafetensorError as error:
            raise UserError(f"the checkpoint {location} is damaged ({error}); delete it to start afresh") from error
        for key, value in tensors.items():
            group, name = key.split("/", 1)
            parts.setdefault(group, {})[name] = value
    counters = parts.pop("progress")
    step, loss_sum = counters["position"].tolist()
    return Progress(counters["history"].tolist(), parts.pop("best", {}), int(step), loss_sum), parts
