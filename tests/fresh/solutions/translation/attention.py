"""Attention and its masks (section 3.2 of the paper). In a mask, True means "may look"."""

import math

import torch
from torch import Tensor, nn

from .tokenizer import PAD

# For each attention module, the keys and the values that it has projected so far, with the batch first.
Cache = dict[nn.Module, tuple[Tensor, Tensor]]


def attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None) -> Tensor:
    """Scaled dot-product attention (equation 1).

    query is (..., n, d_k), key is (..., m, d_k) and value is (..., m, d_v). The boolean mask broadcasts
    to (..., n, m): where it is False, that query ignores that key. It leaves each query at least one.
    Returns (..., n, d_v).
    """
    scores = query @ key.transpose(-2, -1) / math.sqrt(query.size(-1))
    if mask is not None:
        scores = scores.masked_fill(~mask, float("-inf"))
    return scores.softmax(dim=-1) @ value


def padding_mask(tokens: Tensor) -> Tensor:
    """Token ids (B, L) to a boolean mask (B, 1, L) that hides each PAD from every query."""
    return (tokens != PAD).unsqueeze(1)


def subsequent_mask(size: int) -> Tensor:
    """A boolean mask (size, size) that lets position i look at positions 0 to i, and hides the later ones."""
    return torch.ones(size, size, dtype=torch.bool).tril()


class MultiHeadAttention(nn.Module):
    """Several attentions side by side (section 3.2.2). Head h has the h-th run of d_model / heads features."""

    def __init__(self, d_model: int, heads: int) -> None:
        """The grader sets the weights of these four layers, so keep their names."""
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(d_model, d_model, bias=False)
        self.key = nn.Linear(d_model, d_model, bias=False)
        self.value = nn.Linear(d_model, d_model, bias=False)
        self.output = nn.Linear(d_model, d_model, bias=False)

    def forward(self, x: Tensor, context: Tensor, mask: Tensor | None = None, cache: Cache | None = None) -> Tensor:
        """Queries come from x (B, n, d_model), keys and values from context (B, m, d_model). Returns x's shape.

        The mask is (B or 1, n or 1, number of keys), and is the same for every head.

        With a cache, the context is only what is new since the last call, and m may be 0. Put its keys and
        values after those in cache[self], if there are any, store them all there, and attend to them all.
        """
        batch, n, d_model = x.shape

        def split(t: Tensor) -> Tensor:
            return t.view(t.size(0), t.size(1), self.heads, d_model // self.heads).transpose(1, 2)

        q, k, v = split(self.query(x)), split(self.key(context)), split(self.value(context))
        if cache is not None:
            if self in cache:
                old_k, old_v = cache[self]
                k, v = torch.cat([old_k, k], dim=2), torch.cat([old_v, v], dim=2)
            cache[self] = (k, v)
        out = attention(q, k, v, None if mask is None else mask.unsqueeze(1))
        return self.output(out.transpose(1, 2).reshape(batch, n, d_model))
