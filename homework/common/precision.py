"""Mixed precision: a training step multiplies in bfloat16, while the weights and every evaluation stay in float32."""

import torch

PRECISIONS = ("float32", "bfloat16", "auto")


def uses_bfloat16(precision: str, device: torch.device) -> bool:
    """With "auto", only where the hardware has bfloat16: emulating it is many times slower than float32."""
    if precision != "auto":
        return precision == "bfloat16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()
