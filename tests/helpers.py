"""Small data sets and parameters that train in seconds."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from emb3dm.config.params import preset
from emb3dm.data.synthesis import add_haze

ROOT = Path(__file__).parents[1]

TINY = [
    "codec.working_size=48",
    "codec.factor=4",
    "cache_latents.variants=2",
    "network.width=8",
    "network.multipliers=[1, 2]",
    "evaluate.no_reference=[]",
    *(
        f"{stage}.{setting}"
        for stage in ("train_stage1", "train_stage2")
        for setting in (
            "steps=60",
            "crop=8",
            "batch_size=4",
            "validate_every=20",
            "learning_rate=4e-3",
            "precision=fp32",
        )
    ),
]
TINY_OPTIONS = [word for setting in TINY for word in ("--set", setting)]


def tiny(*settings):
    return preset("fast", [*TINY, *settings])


def scene(seed, height=48, width=56):
    """A smooth random picture; no two seeds look alike."""
    coarse = np.random.default_rng(seed).integers(0, 200, (12, 14, 3), dtype=np.uint8)
    return np.array(Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC))


def hazed(clear, density=0.7):
    return add_haze(torch.from_numpy(clear), torch.ones(clear.shape[:2]), density, torch.full((3,), 0.9)).numpy()


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def write_pairs(folder, seeds):
    for seed in seeds:
        save(folder / "clear" / f"{seed:03}.png", scene(seed))
        save(folder / "hazy" / f"{seed:03}.png", hazed(scene(seed), 0.6 + seed % 3 / 10))
    return folder


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def randomised(module, scale=0.1):
    """Layers that start at zero would hide what a test is looking for."""
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for weight in module.parameters():
            if not weight.any():
                weight.copy_(scale * torch.randn(weight.shape, generator=generator))
    return module


def environment(**changes):
    return {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", **changes}


def shell(*command, cwd=None, status=0, **variables):
    """Run a program as a user would, and return all that it printed."""
    result = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=environment(**variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert result.returncode == status, result.stdout
    return result.stdout


def commit(workspace):
    git = ("git", "-c", "user.name=test", "-c", "user.email=")
    shell(*git, "add", "--all", cwd=workspace)
    shell(*git, "commit", "--quiet", "--message", "Change", cwd=workspace)
    return shell(*git, "rev-parse", "HEAD", cwd=workspace).strip()


def run_stages(folder, params, first="ingest", last="evaluate"):
    """Call the stage functions in this process, on a workspace's paths."""
    from importlib import import_module

    from emb3dm.stages.graph import PATHS, STAGES

    names = list(STAGES)
    for name in names[names.index(first) : names.index(last) + 1]:
        stage = STAGES[name]
        paths = {key: folder / PATHS[key] for key in (*stage.reads, *stage.outputs)}
        import_module(f"emb3dm.stages.{name}").run(*stage.sections_of(params), **paths)
    return folder


def save_autoencoder(folder, name):
    """A tiny, untrained diffusers autoencoder of factor 4."""
    import diffusers

    getattr(diffusers, name)(
        down_block_types=["DownEncoderBlock2D"] * 3,
        up_block_types=["UpDecoderBlock2D"] * 3,
        block_out_channels=[8] * 3,
        norm_num_groups=2,
    ).save_pretrained(folder)
