"""The one training loop: the codec and both stages run through it."""

import math
from collections.abc import Callable
from pathlib import Path

import torch
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from emb3dm.config.schema import Training
from emb3dm.device import mixed_precision
from emb3dm.errors import UserError
from emb3dm.progress import track
from emb3dm.training.checkpoint import Progress, load_checkpoint, save_checkpoint
from emb3dm.training.engine import Engine
from emb3dm.training.objective import Objective

Log = Callable[[int, float, float], None]
"""Receives each validation's step, mean training loss and score."""


def planned_steps(config: Training, images: int) -> int:
    """The length follows from the parameters and the data, never from the clock."""
    if config.max_epochs is None:
        return config.steps
    return min(config.steps, math.ceil(config.max_epochs * images / config.batch_size))


def learning_rate(config: Training, step: int, steps: int) -> float:
    """Under `decay`: rise over the first 3%, hold, and fall to zero over the last 60%."""
    if config.schedule == "constant":
        return config.learning_rate
    return config.learning_rate * min((step + 1) / (0.03 * steps), 1, (steps - step) / (0.6 * steps))


def train(
    name: str, objective: Objective, config: Training, checkpoint: Path | None = None, log: Log | None = None
) -> list[list[float]]:
    """Train, leave the best averaged weights in `objective.model`, and return the history.

    A run resumes from `checkpoint` if that exists, and ends as it would have uninterrupted.
    The caller must make the path unique to the data, the parameters and the code.
    """
    steps = planned_steps(config, objective.images)
    engine = Engine(objective, config)
    average = AveragedModel(objective.model).eval().requires_grad_(False)
    progress = Progress()
    if checkpoint is not None and checkpoint.exists():
        progress, parts = load_checkpoint(checkpoint)
        objective.load_state_dict(parts["objective"])
        average.load_state_dict(parts["average"])
        engine.restore_optimizer(parts["optimizer"])
        print(f"{name}: resuming at step {progress.step} of {steps}", flush=True)

    loss_sum = torch.tensor(progress.loss_sum, device=engine.device)
    bar = track(range(progress.step, steps), name, steps, progress.step)
    for step in bar:
        objective.begin(step, steps, average.module)
        loss_sum += engine.step(step, learning_rate(config, step, steps))
        # A short memory at first, or the random initial weights would linger in the average.
        average.multi_avg_fn = get_ema_multi_avg_fn(min(config.ema_decay, step / (step + 9)))
        average.update_parameters(objective.model)
        progress.step = step + 1
        if progress.step % config.validate_every and progress.step < steps:
            continue

        loss = float(loss_sum) / (progress.step - (progress.history[-1][0] if progress.history else 0))
        loss_sum.zero_()
        with torch.no_grad(), mixed_precision(engine.device):
            score = objective.validate(average.module, engine.device)
        if not math.isfinite(loss + score):
            raise UserError(f"{name} diverged before step {progress.step}: lower {name}.learning_rate")
        if all(score > row[2] for row in progress.history):
            progress.best = {key: value.to("cpu", copy=True) for key, value in average.module.state_dict().items()}
        progress.history.append([progress.step, loss, score])
        bar.set_postfix_str(f"loss {loss:.4f}, validation {score:.2f} dB", refresh=False)
        if checkpoint is not None:
            states = {"objective": objective.state_dict(), "average": average.state_dict()}
            save_checkpoint(checkpoint, progress, {**states, "optimizer": engine.optimizer_state()})
        if log is not None:
            log(progress.step, loss, score)

    objective.model.load_state_dict(progress.best)
    return progress.history
