"""The engine for several processes: DeepSpeed, with ZeRO sharding the optimiser's state."""

from collections.abc import Iterator
from typing import Any

import deepspeed
import torch
from deepspeed.utils import safe_get_full_optimizer_state, safe_set_full_optimizer_state
from torch import Tensor, distributed
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from emb3dm.config.schema import Training
from emb3dm.device import uses_bf16
from emb3dm.processes import is_leader, world_size
from emb3dm.training.checkpoint import Tensors, restore_state, state_of
from emb3dm.training.engine import Engine
from emb3dm.training.objective import Batch, Objective

MOMENTS = ("exp_avg", "exp_avg_sq")

# No compiled operation is used. DeepSpeed would try compilers for each, and on the CPU build one for a minute.
deepspeed.ops.__compatible_ops__ = {}


class ZeroEngine(Engine):
    """bf16 is by autocast, as in one process, so weights, averages and checkpoints stay fp32."""

    def __init__(self, objective: Objective, config: Training) -> None:
        super().__init__(objective, config)
        deepspeed.init_distributed("nccl" if self.device.type == "cuda" else "gloo", verbose=False)
        # The loop's small agreements go over the CPU, so that none waits for the GPU.
        self.host_group: Any = distributed.new_group(backend="gloo")
        bucket = min(sum(weight.numel() for weight in self.weights.values()), 200_000_000)
        settings = {
            "train_batch_size": config.batch_size,
            "gradient_accumulation_steps": config.accumulate,
            "gradient_clipping": config.clip_norm or 0.0,
            "zero_optimization": {"stage": config.zero_stage, "reduce_bucket_size": bucket},
            "torch_autocast": {"enabled": uses_bf16(self.device, config.precision), "dtype": "bfloat16"},
        }
        self.engine, *_ = deepspeed.initialize(model=objective, optimizer=self.optimizer, config=settings)

    def put_on_device(self) -> None:
        """ZeRO keeps weights as slices of one flat buffer, which rules out channels-last for them."""
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)
        self.objective.to(self.device)

    def descend(self, batches: Iterator[Batch]) -> list[Tensor]:
        losses = []
        for batch in batches:
            loss = self.engine(batch)
            self.engine.backward(loss)
            self.engine.step()
            losses.append(loss.detach())
        # Muon needs each matrix whole, so these are kept out of ZeRO's shards.
        if gradients := [weight.grad for weight in self.matrices.values() if weight.grad is not None]:
            distributed.all_reduce(flat := parameters_to_vector(gradients))
            vector_to_parameters(flat / world_size(), gradients)
        return losses

    def mean(self, value: float) -> float:
        total = torch.tensor(value, dtype=torch.float64)
        distributed.all_reduce(total, group=self.host_group)
        return float(total) / world_size()

    def close(self) -> None:
        """A gloo thread that still holds a tensor when Python exits aborts the process."""
        super().close()
        distributed.barrier(self.host_group)
        distributed.destroy_process_group()
        del self.host_group  # dropping the last reference joins the group's threads

    def optimizer_state(self) -> Tensors:
        """All processes must call this; the leader gets the state."""
        [shard] = self.optimizer.state.values()
        state = state_of(self.muon, self.matrices)
        for name, weight in self.weights.items():
            whole = {key: safe_get_full_optimizer_state(weight, key) for key in MOMENTS} | {"step": shard["step"]}
            if is_leader():
                state |= {f"{name}:{key}": value.to("cpu", copy=True) for key, value in whole.items()}
        return state

    def restore_optimizer(self, saved: Tensors) -> None:
        self.step(0, learning_rate=0.0)  # makes DeepSpeed allocate its shards, and moves no weight
        for name, weight in self.weights.items():
            for key in MOMENTS:
                moment = saved.get(f"{name}:{key}", torch.zeros_like(weight))
                safe_set_full_optimizer_state(weight, moment.to(self.device), key)
        restore_state(self.muon, self.matrices, saved)
        [shard] = self.optimizer.state.values()
        shard["step"].fill_(max(float(value) for key, value in saved.items() if key.endswith(":step")))
