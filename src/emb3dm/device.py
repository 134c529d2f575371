"""Choosing the device, and the precision and memory layout that suit it."""

import os

import torch
from torch import nn


def best_device() -> torch.device:
    """This process's CUDA device if there is one, then MPS, then the CPU."""
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def place[Module: nn.Module](module: Module, device: torch.device) -> Module:
    """Move to `device` in channels-last layout, the fast one for cuDNN and oneDNN alike."""
    return module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]


def uses_bf16(device: torch.device, precision: str) -> bool:
    """`auto` means bf16 on the CUDA cards and CPUs that have instructions for it, and fp32 elsewhere."""
    if precision != "auto":
        return precision == "bf16"
    if device.type == "cpu":
        return torch.cpu._is_avx512_bf16_supported()
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def mixed_precision(device: torch.device, precision: str = "auto") -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=uses_bf16(device, precision))


def reuse_freed_memory() -> None:
    """glibc hands a freed block of some megabytes back to the system, so every photo would fault its
    pages in again. Once it has seen a larger block freed, it keeps those up to that size."""
    torch.empty(31 << 20, dtype=torch.uint8)
