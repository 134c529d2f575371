"""The one training loop: the codec and both stages run through it, in one process or many."""

import copy
import math
import threading
from collections.abc import Callable

import torch
from torch.optim.swa_utils import get_ema_multi_avg_fn

from emb3dm.config.schema import Training
from emb3dm.device import best_device, mixed_precision, place
from emb3dm.errors import UserError, needs_extra
from emb3dm.processes import PREEMPTED, is_leader, on_sigterm, world_size
from emb3dm.progress import track
from emb3dm.training.checkpoint import load_checkpoint, save_checkpoint
from emb3dm.training.engine import Engine
from emb3dm.training.objective import Objective
from emb3dm.training.replaying import ReplayingEngine

Log = Callable[[int, float, float], None]
"""Receives each validation's step, mean training loss and score."""

DIVERGED, DIVERGED_DB = 10, -10
"""A loss this many times that of the first steps; or, even in those, errors three times the whole range of values."""

IMAGE_NOISE_DB = 1.0
"""About how much one image's score moves by chance. Earlier weights are kept only if they lead by more than
that leaves in the mean, or a single validation image would often pick half-trained ones."""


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


def engine_for(objective: Objective, config: Training) -> Engine:
    if world_size() == 1:
        return (ReplayingEngine if best_device().type == "cuda" else Engine)(objective, config)
    with needs_extra("deepspeed"):
        from emb3dm.training.zero import ZeroEngine
    return ZeroEngine(objective, config)


def train(
    name: str, objective: Objective, config: Training, checkpoint: str | None = None, log: Log | None = None
) -> list[list[float]]:
    """Train, leave the best averaged weights in `objective.model`, and return the history.

    A run resumes from `checkpoint`, a path or an S3 URL, and ends as it would have uninterrupted.
    The caller must make it unique to the data, the parameters and the code. SIGTERM saves and exits.
    """
    steps = planned_steps(config, objective.images)
    progress, saved = load_checkpoint(checkpoint)
    average = copy.deepcopy(objective.model).eval().requires_grad_(False)
    if saved:
        objective.load_state_dict(saved.pop("objective"))
        average.load_state_dict(saved.pop("average"))
    config.check_processes(name, world_size())
    engine = engine_for(objective, config)
    if engine.mean(progress.step) != progress.step:
        raise UserError(
            f"the processes of {name} found different checkpoints at {checkpoint}: "
            "they must all share that location, and no other training may be writing to it"
        )
    if config.compile_from is not None and steps >= config.compile_from:
        engine.compile()
    place(average, engine.device)
    if saved:
        engine.restore_optimizer(saved.pop("optimizer"))
        if is_leader():
            print(f"{name}: resuming at step {progress.step} of {steps}", flush=True)
    averaged, trained = list(average.parameters()), list(objective.model.parameters())
    loss_sum = torch.tensor(progress.loss_sum, device=engine.device)

    def validate() -> None:
        since = progress.history[-1][0] if progress.history else 0
        loss = engine.mean(float(loss_sum)) / (progress.step - since)
        loss_sum.zero_()
        with torch.no_grad(), mixed_precision(engine.device, config.precision):
            score = engine.mean(objective.validate(average, engine.device))
        grew = any(loss > DIVERGED * row[1] for row in progress.history[:1])
        if grew or score < DIVERGED_DB or not math.isfinite(loss + score):
            raise UserError(f"{name} diverged before step {progress.step}: lower {name}.learning_rate")
        if all(score > row[2] - IMAGE_NOISE_DB / objective.validation_images**0.5 for row in progress.history):
            progress.best = {key: value.to("cpu", copy=True) for key, value in average.state_dict().items()}
        progress.history.append([progress.step, loss, score])
        bar.set_postfix_str(f"loss {loss:.4f}, validation {score:.2f} dB", refresh=False)

    def save() -> None:
        progress.loss_sum = engine.mean(float(loss_sum))
        if checkpoint is not None and math.isfinite(progress.loss_sum):
            parts = {"objective": objective.state_dict(), "average": average.state_dict()}
            parts["optimizer"] = engine.optimizer_state()
            if is_leader():
                save_checkpoint(checkpoint, progress, parts)
            engine.barrier()  # no process leaves, which ends the others, before the file is written

    bar, stop = track(range(progress.step, steps), name, steps, progress.step), threading.Event()
    with on_sigterm(stop.set):
        for step in bar:
            objective.begin(step, steps, average)
            loss_sum += engine.step(step, learning_rate(config, step, steps))
            # A short memory at first, or the random initial weights would linger in the average.
            get_ema_multi_avg_fn(min(config.ema_decay, step / (step + 9)))(averaged, trained, None)
            progress.step = step + 1
            if progress.step % config.validate_every == 0 or progress.step == steps:
                validate()
                save()
                if log is not None:
                    log(progress.step, *progress.history[-1][1:])
            if engine.mean(stop.is_set()):
                save()
                raise SystemExit(PREEMPTED)

    engine.close()
    objective.model.load_state_dict(progress.best)
    return progress.history
