"""What turns a loss into new weights: plain PyTorch, in one process."""

import torch
from torch import Tensor, nn

from emb3dm.config.schema import Training
from emb3dm.device import best_device, mixed_precision, place
from emb3dm.training.checkpoint import Tensors
from emb3dm.training.objective import Objective


class Engine:
    def __init__(self, objective: Objective, config: Training) -> None:
        self.device = best_device()
        self.objective, self.config = place(objective, self.device), config
        self.weights = {name: weight for name, weight in objective.named_parameters() if weight.requires_grad}
        self.optimizer = torch.optim.AdamW(
            self.weights.values(), config.learning_rate, weight_decay=config.weight_decay, fused=True
        )

    def step(self, step: int, learning_rate: float) -> Tensor:
        """Take one optimiser step. The loss stays on the device, so that nothing waits for it."""
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate
        batch = self.objective.batch(self.config.seed, step, range(self.config.batch_size), self.device)
        with mixed_precision(self.device):
            loss: Tensor = self.objective(batch)
        loss.backward()
        if self.config.clip_norm is not None:
            nn.utils.clip_grad_norm_(self.weights.values(), self.config.clip_norm, foreach=True)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.detach()

    def optimizer_state(self) -> Tensors:
        return {
            f"{name}:{key}": value
            for name, weight in self.weights.items()
            for key, value in self.optimizer.state.get(weight, {}).items()
        }

    def restore_optimizer(self, saved: Tensors) -> None:
        for entry, value in saved.items():
            name, key = entry.split(":")
            weight = self.weights[name]
            # The fused step needs each moment laid out in memory as its weight is.
            restored = value.to(self.device) if key == "step" else torch.empty_like(weight).copy_(value)
            self.optimizer.state[weight][key] = restored
