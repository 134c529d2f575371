"""What turns a loss into new weights: plain PyTorch, in one process."""

import os
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from emb3dm.config.schema import Training
from emb3dm.device import best_device, mixed_precision, place, reuse_freed_memory
from emb3dm.processes import rank, world_size
from emb3dm.training.ahead import drawn_ahead
from emb3dm.training.checkpoint import Tensors, restore_state, state_of
from emb3dm.training.compiling import compile_if_possible
from emb3dm.training.muon import Muon
from emb3dm.training.objective import Batch, Objective


class Engine:
    """Its optimiser state is saved whole and by weight name, so any engine can resume from it."""

    def __init__(self, objective: Objective, config: Training) -> None:
        self.device, self.objective, self.config = best_device(), objective, config
        self.coming: Iterator[Batch] = iter(())
        self.expected: object = None
        reuse_freed_memory()
        self.put_on_device()
        self.weights = {name: weight for name, weight in objective.named_parameters() if weight.requires_grad}
        convolutions = [name for name, weight in self.weights.items() if name.startswith("model.") and weight.ndim > 2]
        # Muon is for hidden layers. The first and the last stay with AdamW, like the biases.
        hidden = convolutions[1:-1] if config.optimizer == "muon" else []
        self.matrices = {name: self.weights.pop(name) for name in hidden}
        self.muon = Muon(self.matrices.values(), config.learning_rate, config.weight_decay)
        self.optimizer = torch.optim.AdamW(
            self.weights.values(), config.learning_rate, weight_decay=config.weight_decay, fused=True
        )

    def put_on_device(self) -> None:
        place(self.objective, self.device)

    def compile(self) -> None:
        compile_if_possible(self.objective, self.device)

    def draw(self, step: int) -> Batch:
        """This process's share of the step's batch."""
        size = self.config.batch_size // world_size()
        return self.objective.batch(self.config.seed, step, range(rank() * size, (rank() + 1) * size))

    def batch(self, step: int) -> Batch:
        """The same, on the device. A GPU's are drawn ahead, until the steps or the objective's mode break off."""
        if self.device.type != "cuda" or os.name != "posix":
            return {name: values.to(self.device) for name, values in self.draw(step).items()}
        mode = self.objective.mode()
        if self.expected != (step, mode):
            self.coming = drawn_ahead(self.draw, step, self.device)
        self.expected = step + 1, mode
        return next(self.coming)

    def set_learning_rate(self, rate: float | Tensor) -> None:
        for group in (*self.optimizer.param_groups, *self.muon.param_groups):
            group["lr"] = rate

    def step(self, step: int, learning_rate: float) -> Tensor:
        """Take one optimiser step. The loss stays on the device, so that nothing waits for it."""
        self.set_learning_rate(learning_rate)
        return self.update(self.batch(step))

    def update(self, batch: Batch) -> Tensor:
        parts = zip(*(values.chunk(self.config.accumulate) for values in batch.values()), strict=True)
        losses = self.descend(dict(zip(batch, part, strict=True)) for part in parts)
        self.muon.step()
        self.muon.zero_grad()
        return torch.stack(losses).mean()

    def descend(self, batches: Iterator[Batch]) -> list[Tensor]:
        """Take AdamW's step, and leave the whole batch's gradients on Muon's matrices."""
        losses = []
        for batch in batches:
            with mixed_precision(self.device, self.config.precision):
                loss = self.objective(batch)
            (loss / self.config.accumulate).backward()
            losses.append(loss.detach())
        if self.config.clip_norm is not None:
            nn.utils.clip_grad_norm_(self.weights.values(), self.config.clip_norm)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return losses

    def mean(self, value: float) -> float:
        """The mean over all processes."""
        return value

    def barrier(self) -> None:
        """Wait for all processes."""
        self.mean(0)

    def close(self) -> None:
        """Training has ended, in every process."""
        self.coming, self.expected = iter(()), None

    def optimizer_state(self) -> Tensors:
        return state_of(self.optimizer, self.weights) | state_of(self.muon, self.matrices)

    def restore_optimizer(self, saved: Tensors) -> None:
        restore_state(self.optimizer, self.weights, saved)
        restore_state(self.muon, self.matrices, saved)
