"""The tiny decoders that `train` and `evaluate` are tried on, as the judge computes them."""

from typing import Any

import numpy as np

from ...checking import log_softmax
from ...probing import Floats, Ints

DECAY = 0.98  # the leaky decoder still feels a character hundreds of steps later
NEXT = (1, 3)  # after vocab[i], the listener says vocab[i + 1] or vocab[i + 3]


def leaky_loss(weights: Floats, chunk: Ints, mistake: str = "", frozen: Floats | None = None) -> Floats:
    """The mean loss on (L + 1, B) of a decoder whose state is a leaky sum of embeddings, with logits tanh(state) W.

    `weights` is (..., 2, V, H): the embeddings, and W transposed. Each leading index is another decoder.
    With `frozen`, the state that a step starts from is that of those weights, as if it were detached.
    """
    inp, target = chunk[:-1], chunk[1:]
    inp, target = {
        "inp": (inp, inp),
        "target": (target, target),
        "swapped": (target, inp),
        "shifted": (inp[:-1], target[1:]),
        "flat": (inp.reshape(-1, 1), target.reshape(-1, 1)),
        "transposed": (inp, target.T.reshape(inp.shape)),
    }.get(mistake, (inp, target))
    ages = np.subtract.outer(np.arange(len(inp)), np.arange(len(inp)))
    past = np.where(ages > 0, DECAY**ages, 0) * (mistake != "forgets")
    embeddings = (weights if frozen is None else frozen)[..., 0, :, :]
    counts = np.tensordot(past, np.eye(weights.shape[-2])[inp], 1)  # (L, B, V)
    states = weights[..., 0, :, :][..., inp, :] + counts @ embeddings[..., None, :, :]
    logits = np.tanh(states) @ weights[..., 1, None, :, :].swapaxes(-1, -2)  # (..., L, B, V)
    if mistake == "softmax":
        logits = np.exp(logits) / np.exp(logits).sum(-1, keepdims=True)
    totals = 0 if mistake == "nll" else np.log(np.exp(logits).sum(-1))
    losses = totals - (logits * np.eye(weights.shape[-2])[target]).sum(-1)
    counted: dict[str, Any] = {"last": np.s_[-1:], "first": np.s_[:1], "short": np.s_[:-1], "late": np.s_[1:]}
    return losses[..., counted.get(mistake, np.s_[:]), :].mean((-1, -2))


def leaky_gradient(weights: Floats, chunk: Ints, mistake: str = "") -> Floats:
    """Flattened. That of a mistake is found by central differences, which are slower than the formula."""
    if not mistake:
        ages, one_hot = np.subtract.outer(*[np.arange(len(chunk) - 1)] * 2), np.eye(weights.shape[1])[chunk]
        counts = np.tensordot(np.where(ages >= 0, DECAY**ages, 0), one_hot[:-1], 1).reshape(-1, weights.shape[1])
        hidden = np.tanh(counts @ weights[0])
        errors = (np.exp(log_softmax(hidden @ weights[1].T)) - one_hot[1:].reshape(counts.shape)) / len(counts)
        return np.stack([counts.T @ (errors @ weights[1] * (1 - hidden**2)), errors.T @ hidden]).ravel()
    nudges = 1e-6 * np.eye(weights.size).reshape(-1, *weights.shape)
    frozen = weights if mistake == "detached" else None
    up, down = (leaky_loss(weights + each, chunk, mistake, frozen) for each in (nudges, -nudges))
    return (up - down) / (-2e-6 if mistake == "uphill" else 2e-6)
