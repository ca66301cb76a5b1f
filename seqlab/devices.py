"""Where a run computes, and in which precision."""

import torch

from .errors import UserError


def choose_device(name: str) -> str:
    if name != "auto":
        if not _works(name):
            raise UserError(f"--device {name} is not available here: try --device auto")
        return name
    reported = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return next((device for device in reported if reported[device] and _works(device)), "cpu")


def _works(device: str) -> bool:
    """A virtual machine can report a device that it can't use."""
    try:
        torch.ones(1, device=device).add(1).item()
    except (RuntimeError, AssertionError, ImportError):  # torch asserts when it was built without CUDA
        return False
    return True


def uses_bfloat16(precision: str, device: torch.device) -> bool:
    """With "auto", only where the hardware has bfloat16: emulating it is many times slower than float32."""
    if precision != "auto":
        return precision == "bfloat16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()
