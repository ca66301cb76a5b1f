"""For probes: torch's own layers as oracles, and weights that come out the same for them and for the student."""

import re
import zlib
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...sandbox.submitted import Unusable

PROJECTIONS = ("query", "key", "value", "output")


def weight(name: str, shape: torch.Size) -> Tensor:
    """The value of the parameter that the handout calls `name`. Only its norms have biases."""
    values = torch.tensor(np.random.default_rng(zlib.crc32(name.encode())).normal(size=shape), dtype=torch.float32)
    if "norm." in name:
        return 0.3 * values + name.endswith("weight")
    return values * shape[-1] ** -0.5 * name.endswith("weight")


@torch.no_grad()
def set_weights(module: Any, *required: str) -> Any:
    """Give the student's module those values, and put it in eval mode."""
    for name in required:
        if not isinstance(getattr(module, name, None), nn.Module):
            raise Unusable(f"{type(module).__name__} has no module {name}: keep the names of the handout's __init__")
    for name, parameter in module.named_parameters():
        parameter.copy_(weight(name, parameter.shape))
    return module.eval()


class TorchAttention(nn.Module):
    """torch's attention behind the handout's interface, so that a fault in the student's costs only its own part."""

    def __init__(self, d_model: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.output = (nn.Linear(d_model, d_model, bias=False) for _ in PROJECTIONS)

    def forward(self, x: Tensor, context: Tensor, mask: Tensor | None = None, cache: Any = None, **_: Any) -> Tensor:
        if mask is not None:
            mask = mask.squeeze(1) if mask.ndim == 4 else mask
            mask = (mask == 0).expand(len(x), x.shape[1], context.shape[1]).repeat_interleave(self.heads, 0)
        x, context = x.transpose(0, 1), context.transpose(0, 1)
        weights = torch.cat([self.query.weight, self.key.weight, self.value.weight])
        return F.multi_head_attention_forward(
            x, context, context, x.shape[2], self.heads, weights, None, None, None, False, 0.0, self.output.weight,
            None, need_weights=False, attn_mask=mask,
        )[0].transpose(0, 1)  # fmt: skip


def with_torch_attention(module: nn.Module, d_model: int, heads: int) -> nn.Module:
    for layer in list(module.modules()):
        for name in ("self_attention", "cross_attention"):
            if hasattr(layer, name):
                setattr(layer, name, TorchAttention(d_model, heads))
    return module


@torch.no_grad()
def torch_layer(decoder: bool, pre_norm: bool, sizes: dict[str, Any], prefix: str = "") -> nn.Module:
    """torch's encoder or decoder layer, with the weights that set_weights gives to the student's at `prefix`."""
    kind = nn.TransformerDecoderLayer if decoder else nn.TransformerEncoderLayer
    layer = kind(
        sizes["d_model"], sizes["heads"], sizes["d_ff"], sizes["dropout"], batch_first=True, norm_first=pre_norm
    )
    ours = {
        "self_attn": "self_attention", "multihead_attn": "cross_attention", "out_proj": "output",
        "linear1": "feed_forward.0", "linear2": "feed_forward.2",
        "norm1": "self_norm", "norm2": "cross_norm" if decoder else "feed_norm", "norm3": "feed_norm",
    }  # fmt: skip
    for name, parameter in layer.named_parameters():
        name = prefix + re.sub(r"\w+", lambda word: ours.get(word[0], word[0]), name)
        if "in_proj_" in name:
            for third, projection in zip(parameter.chunk(3), PROJECTIONS, strict=False):
                third.copy_(weight(name.replace("in_proj_", f"{projection}."), third.shape))
        else:
            parameter.copy_(weight(name, parameter.shape))
    return layer.eval()


def run_torch_layer(layer: nn.Module, x: Tensor, memory: Tensor | None, source_mask: Tensor, causal: bool) -> Tensor:
    hidden = ~source_mask[:, 0]
    if memory is None:
        return layer(x, src_key_padding_mask=hidden)
    future = nn.Transformer.generate_square_subsequent_mask(x.shape[1]) if causal else None
    return layer(x, memory, tgt_mask=future, memory_key_padding_mask=hidden)
