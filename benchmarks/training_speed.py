"""A preset's training step beside the plain eager fp32 one, on made-up latents."""

import tempfile
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import torch
from timing import milliseconds

from emb3dm.config.params import preset
from emb3dm.config.schema import Params
from emb3dm.data.cache import LatentCache
from emb3dm.data.store import write_store
from emb3dm.files import write_json
from emb3dm.training.engine import Engine
from emb3dm.training.stage2 import Stage2Objective

RECORDS = 800


def made_up_cache(folder: Path, params: Params) -> LatentCache:
    pool, side = params.codec.kind == "pool", params.train_stage2.crop
    for name, sides in (("paired", 2), ("val", 2), ("clear", 1), ("hazy", 1)):
        write_store(folder / name, (torch.rand(sides, 12 if pool else 3, side, side + 10) for _ in range(RECORDS)))
    variants = params.cache_latents.variants
    write_json(folder / "cache.json", {"variants": variants, "statistics": pool, "scenes": 2 * RECORDS // variants})
    return LatentCache(folder)


def report(name: str) -> None:
    params, steps = preset(name), count()
    with tempfile.TemporaryDirectory() as scratch:
        cache = made_up_cache(Path(scratch), params)

        def engine(precision: str) -> Engine:
            config = params.train_stage2.model_copy(update={"precision": precision})
            return Engine(Stage2Objective(config, params.network, params.bridge, cache, cache.paired), config)

        def step(engine: Engine) -> None:
            engine.step(next(steps), 1e-5)

        plain, ours = engine("fp32"), engine("auto")
        ours.compile()
        works: dict[str, Callable[[], object]] = {"plain": partial(step, plain), "ours": partial(step, ours)}
        times = milliseconds(works | {"data": lambda: list(ours.micro_batches(next(steps)))}, rounds=20, repeats=20)
    print(
        f"training, {name}: {times['ours']:.1f} ms a step, {times['plain'] / times['ours']:.2f}x the rate of plain "
        f"eager fp32 ({times['plain']:.1f} ms); drawing the batch is {times['data'] / times['ours']:.1%} of it"
    )
