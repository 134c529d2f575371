"""What only a CUDA card can show. On one, the other tests use it too."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from emb3dm import Dehazer
from emb3dm.codecs.catalog import new_codec
from emb3dm.data.pixels import to_batch
from emb3dm.data.store import Store, write_store
from emb3dm.nn.predictor import Predictor
from emb3dm.processes import free_port
from emb3dm.restore.model import Model
from emb3dm.training.autoencoding import CodecObjective
from emb3dm.training.engine import Engine
from emb3dm.training.replaying import ReplayingEngine
from emb3dm.training.stage1 import Stage1Objective
from tests.helpers import ROOT, hazed, randomised, save_autoencoder, scene, shell, tiny

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")

STEPS = 16


def stage1(cache, *settings):
    params = tiny(*(f"train_stage1.{setting}" for setting in settings))
    return Stage1Objective(params.train_stage1, params.network, params.bridge, cache), params.train_stage1


def losses(engine):
    """The learning rate changes at every step, as a recording must let it."""
    values = []
    for step in range(STEPS):
        engine.objective.begin(step, STEPS, engine.objective.model)
        values.append(engine.step(step, 1e-3 * (1 + step % 3)))
    return torch.stack(values)


def assert_replaying_changes_nothing(make):
    plain, replaying = Engine(*make()), ReplayingEngine(*make())
    torch.testing.assert_close(losses(replaying), losses(plain), rtol=5e-3, atol=0)
    assert len(replaying.replay.recordings) == 1


@pytest.mark.parametrize("setting", ["em_rounds=1", "accumulate=2", "precision=bf16", "optimizer=adamw"])
def test_replayed_training_follows_plain_training(cache, setting):
    assert_replaying_changes_nothing(lambda: stage1(cache, setting))


@pytest.fixture(params=["vqgan", "VQModel", "AutoencoderKL"])
def codec_settings(request, tmp_path):
    if request.param == "vqgan":
        return ["codec.kind=vqgan", "codec.training.steps=16"]
    save_autoencoder(tmp_path / "source", request.param)
    return ["codec.kind=pretrained", f"codec.source={tmp_path / 'source'}"]


def test_so_does_a_codecs_when_its_discriminator_joins(tmp_path, codec_settings):
    training = "steps=16", "crop=8", "precision=fp32", "adversarial_weight=0.1"
    config = tiny(*codec_settings, *(f"codec.training.{setting}" for setting in training)).codec
    write_store(tmp_path / "images", (to_batch(torch.from_numpy(scene(seed))) for seed in range(4)))
    images = Store(tmp_path / "images")

    def make():
        torch.manual_seed(0)
        return CodecObjective(new_codec(config), config.training, images, images), config.settled_training()

    assert_replaying_changes_nothing(make)


def test_a_training_step_does_not_wait_for_the_card(cache):
    engine = ReplayingEngine(*stage1(cache))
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


def test_replays_give_each_thread_its_own_picture_in_any_mode(model):
    photos = [hazed(scene(seed, 48, (56, 90)[seed % 2])) for seed in range(24)]
    expected, dehazer = [Dehazer.load(model)(photo) for photo in photos], Dehazer.load(model)

    def dehazed(index):
        with torch.cuda.stream(torch.cuda.Stream()), torch.inference_mode(index < 8), torch.autocast("cuda"):
            return dehazer(photos[index])

    with ThreadPoolExecutor(4) as pool:
        assert all(map(np.array_equal, pool.map(dehazed, range(len(photos))), expected))
    assert len(dehazer.replay.recordings) == 2
    assert np.array_equal(dehazer(photos[0], steps=3), Dehazer.load(model)(photos[0], steps=3))


@pytest.mark.parametrize("detail_transfer", ["true", "false"])
def test_a_learned_codec_is_replayed_with_the_network(codec_settings, detail_transfer):
    params = tiny(*codec_settings, f"restore.detail_transfer={detail_transfer}")
    codec = new_codec(params.codec)
    network = randomised(Predictor(params.network, codec.channels, params.bridge.timesteps, False, folded=True))
    model = Model(codec, params.bridge, params.restore, network)
    dehazer = Dehazer(model)
    for first in range(0, 8, 2):
        photos = np.stack([hazed(scene(seed)) for seed in (first, first + 1)])
        assert np.abs(dehazer(photos).astype(int) - Dehazer(model)(photos)).max() <= 1
    assert len(dehazer.replay.recordings) == 1
