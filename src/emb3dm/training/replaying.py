"""The engine for one GPU: a whole step, from the batch to the new weights, is one CUDA graph."""

import torch
from torch import Tensor

from emb3dm.config.schema import Training
from emb3dm.replay import Replayer
from emb3dm.training.engine import Engine
from emb3dm.training.objective import Objective


class ReplayingEngine(Engine):
    def __init__(self, objective: Objective, config: Training) -> None:
        super().__init__(objective, config)
        self.rate = torch.zeros((), device=self.device)
        self.set_learning_rate(self.rate)  # a number would be fixed in the recording
        self.replay, self.mode = Replayer(), objective.mode()

    def step(self, step: int, learning_rate: float) -> Tensor:
        if self.mode != self.objective.mode():  # frees the last mode's memory
            self.replay, self.mode = Replayer(), self.objective.mode()
        self.rate.fill_(learning_rate)
        return self.replay(self._update, None, **self.batch(step))

    def _update(self, **batch: Tensor) -> Tensor:
        # Fused AdamW runs the same kernel either way, but refuses or warns unless this is as it finds things.
        self.optimizer.param_groups[0]["capturable"] = torch.cuda.is_current_stream_capturing()
        return self.update(batch)
