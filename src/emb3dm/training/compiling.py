"""Fusing a training's small operations, where PyTorch has a C++ compiler and Python's headers for that."""

from contextlib import suppress
from pathlib import Path

import torch
from filelock import FileLock
from torch import nn


def forget_unlinked_kernels() -> None:
    """A kill during linking leaves an empty library in PyTorch's cache, which every later training would fail on."""
    from torch._inductor.runtime.cache_dir_utils import cache_dir

    cache = Path(cache_dir())
    for library in cache.glob("*/*.so"):
        with suppress(FileNotFoundError):
            if not library.stat().st_size:
                with FileLock(cache / "locks" / f"{library.name.split('.')[0]}.lock"):  # held by whoever is linking it
                    if not library.stat().st_size:
                        library.unlink()


def compile_if_possible(module: nn.Module, device: torch.device) -> None:
    forget_unlinked_kernels()
    try:
        torch.compile(torch.neg)(torch.ones(2, device=device))
    except RuntimeError as error:
        print(f"training is not compiled, and so is slower: {str(error).splitlines()[0]}", flush=True)
    else:
        module.compile(dynamic=False)
