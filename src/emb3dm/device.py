"""Choosing the device, and the precision and memory layout that suit it."""

import os
from typing import TypeVar

import torch
from torch import nn

Module = TypeVar("Module", bound=nn.Module)


def best_device() -> torch.device:
    """This process's CUDA device if there is one, then MPS, then the CPU."""
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def place(module: Module, device: torch.device) -> Module:
    """Move to `device` in channels-last layout, the fast one for cuDNN and oneDNN alike."""
    return module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]


def mixed_precision(device: torch.device) -> torch.autocast:
    """bf16 on CUDA cards that have it; full precision elsewhere."""
    enabled = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)
