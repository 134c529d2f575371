"""The training step beside the plain eager fp32 one."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

import torch
from timing import milliseconds

from emb3dm.config.params import preset, read_params
from emb3dm.config.schema import Params, Training
from emb3dm.data.cache import LatentCache
from emb3dm.data.store import Store, write_store
from emb3dm.files import write_json
from emb3dm.stages.graph import PATHS
from emb3dm.training.engine import Engine
from emb3dm.training.loop import engine_for
from emb3dm.training.objective import Batch, Objective
from emb3dm.training.stage1 import Stage1Objective
from emb3dm.training.stage2 import Stage2Objective

RECORDS = 800


def made_up_cache(folder: Path, params: Params) -> LatentCache:
    pool, side = params.codec.kind == "pool", params.train_stage2.crop
    for name, sides in (("paired", 2), ("val", 2), ("clear", 1), ("hazy", 1)):
        write_store(folder / name, (torch.rand(sides, 12 if pool else 3, side, side + 10) for _ in range(RECORDS)))
    variants, latents = params.cache_latents.variants, {"statistics": pool, "extremes": pool}
    write_json(folder / "cache.json", {"variants": variants, "scenes": 2 * RECORDS // variants, **latents})
    return LatentCache(folder)


def compare(label: str, config: Training, objective: Callable[[], Objective], rounds: int = 20) -> None:
    waits: list[float] = []
    steps: dict[Engine, Iterator[int]] = defaultdict(count)

    def step(engine: Engine) -> None:
        engine.step(next(steps[engine]), 1e-5)

    def timed_batch(step: int) -> Batch:
        start = time.perf_counter()
        batch = Engine.batch(ours, step)
        waits.append(1000 * (time.perf_counter() - start))
        return batch

    plain, ours = Engine(objective(), config.model_copy(update={"precision": "fp32"})), engine_for(objective(), config)
    ours.compile()
    ours.batch = timed_batch  # type: ignore[method-assign]
    times = milliseconds({"plain": partial(step, plain), "ours": partial(step, ours)}, rounds, repeats=20)
    print(
        f"training, {label}: {times['ours']:.1f} ms a step, {times['plain'] / times['ours']:.2f}x the rate of plain "
        f"eager fp32 ({times['plain']:.1f} ms); getting the batch is {median(waits) / times['ours']:.1%} of it"
    )


def report_preset(name: str) -> None:
    """Stage 2, on made-up latents."""
    params = preset(name)
    with tempfile.TemporaryDirectory() as scratch:
        cache, config = made_up_cache(Path(scratch), params), params.train_stage2
        objective = partial(Stage2Objective, config, params.network, params.bridge, cache, cache.paired)
        compare(name, config, objective, rounds=3)


def report(workspace: Path) -> None:
    """Both stages, on the workspace's own latents and pseudo-pairs."""
    params, cache = read_params(workspace / "params.yaml"), LatentCache(workspace / PATHS["latents"])
    first, second, pseudo = params.train_stage1, params.train_stage2, Store(workspace / PATHS["pseudo"] / "pairs")
    compare("stage 1", first, partial(Stage1Objective, first, params.network, params.bridge, cache))
    compare("stage 2", second, partial(Stage2Objective, second, params.network, params.bridge, cache, pseudo))
