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
    # BEGIN SOLUTION
    scores = query @ key.mT / math.sqrt(query.shape[-1])  # (..., n, m)
    if mask is not None:
        scores = scores.masked_fill(~mask, -math.inf)
    return scores.softmax(dim=-1) @ value
    # END SOLUTION


def padding_mask(tokens: Tensor) -> Tensor:
    """Token ids (B, L) to a boolean mask (B, 1, L) that hides each PAD from every query."""
    # BEGIN SOLUTION
    return (tokens != PAD)[:, None, :]
    # END SOLUTION


def subsequent_mask(size: int) -> Tensor:
    """A boolean mask (size, size) that lets position i look at positions 0 to i, and hides the later ones."""
    # BEGIN SOLUTION
    return torch.ones(size, size, dtype=torch.bool).tril()
    # END SOLUTION


class MultiHeadAttention(nn.Module):
    """Several attentions side by side (section 3.2.2). Head h has the h-th slice of d_model / heads features."""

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

        # BEGIN SOLUTION
        def split(features: Tensor) -> Tensor:  # (B, length, d_model) to (B, heads, length, d_k)
            return features.unflatten(2, (self.heads, -1)).transpose(1, 2)

        query, key, value = split(self.query(x)), split(self.key(context)), split(self.value(context))
        if cache is not None:
            if self in cache:
                past_key, past_value = cache[self]
                key, value = torch.cat([past_key, key], dim=2), torch.cat([past_value, value], dim=2)
            cache[self] = key, value
        if mask is not None:
            mask = mask[:, None]  # an axis for the heads
        heads = attention(query, key, value, mask)  # (B, heads, n, d_k)
        return self.output(heads.transpose(1, 2).flatten(2))
        # END SOLUTION
