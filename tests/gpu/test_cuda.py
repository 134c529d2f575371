"""What only a CUDA card can show. On one, the other tests use it too."""

import sys

import numpy as np
import pytest
import torch

from emb3dm import Dehazer
from emb3dm.processes import free_port
from emb3dm.training.engine import Engine
from emb3dm.training.stage1 import Stage1Objective
from tests.helpers import ROOT, hazed, scene, shell, tiny

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")

STEPS = 16


def stage1(cache, *settings):
    params = tiny(*(f"train_stage1.{setting}" for setting in settings))
    return Stage1Objective(params.train_stage1, params.network, params.bridge, cache), params.train_stage1


def losses(engine):
    values = []
    for step in range(STEPS):
        engine.objective.begin(step, STEPS, engine.objective.model)
        values.append(engine.step(step, 2e-3))
    return torch.stack(values)


def test_a_training_step_does_not_wait_for_the_card(cache):
    engine = Engine(*stage1(cache))
    losses(engine)
    torch.cuda.set_sync_debug_mode("error")
    try:
        later = losses(engine)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert later.isfinite().all()


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_deepspeed_over_nccl_follows_plain_training(trained, precision):
    script = f"""
from pathlib import Path
from emb3dm.data.cache import LatentCache
from emb3dm.training.zero import ZeroEngine
from tests.gpu.test_cuda import Engine, losses, stage1, torch
cache = LatentCache(Path({str(trained)!r}, "artifacts/latents"))
plain, zero = (engine(*stage1(cache, "precision={precision}")) for engine in (Engine, ZeroEngine))
torch.testing.assert_close(losses(zero), losses(plain), rtol=0.03, atol=0)
zero.restore_optimizer(zero.optimizer_state())
print("backend", torch.distributed.get_backend())
zero.close()
"""
    group = {"RANK": "0", "LOCAL_RANK": "0", "WORLD_SIZE": "1", "NCCL_SOCKET_IFNAME": "lo"}
    address = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    assert "backend nccl" in shell(sys.executable, "-c", script, cwd=ROOT, **group, **address)


@pytest.mark.parametrize("size", [(48, 56), (5, 300), (3000, 4000)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_the_card_gives_the_cpus_picture(model, size, dtype):
    white = 1 if dtype is np.float32 else np.iinfo(dtype).max
    hazy = (hazed(scene(500, *size)) * (white / 255)).astype(dtype)
    on_card, on_cpu = (Dehazer.load(model, device)(hazy) for device in ("cuda", "cpu"))
    assert on_card.dtype == dtype
    assert np.abs(on_card.astype(np.float32) - on_cpu).max() <= 2 * white / 255
