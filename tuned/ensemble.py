"""Ensembles: networks that learn apart, each from its share of a batch, and predict together.

A long run passes over its data many times, so a second network is worth more than twice as many steps.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

TEMPERATURE = 1.1  # for running text: after many passes over it, a network is too sure of itself on new text


def mixture(logits: Sequence[Tensor], dim: int, temperature: float = 1.0) -> Tensor:
    """The logarithm of the mean of the members' probabilities, for classes along `dim`."""
    log_probs = torch.stack([(each / temperature).log_softmax(dim) for each in logits])
    return log_probs.logsumexp(0) - math.log(len(logits))


def mixed_steps(steps: Iterable[tuple[Tensor, Any]], temperature: float = 1.0) -> tuple[Tensor, Any]:
    """An ensemble's step of decoding from its members', each of which is log-probabilities (rows, V) and a state."""
    log_probs, states = zip(*steps, strict=True)
    return mixture(log_probs, 1, temperature), states
