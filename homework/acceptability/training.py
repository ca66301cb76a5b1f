"""One step of learning, and two measures of a model. The caller sets the model's train or eval mode."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import Optimizer

from .data import Loader


def train_step(model: nn.Module, optimizer: Optimizer, tokens: Tensor, labels: Tensor) -> float:
    """Take one step of `optimizer` on this batch alone. Returns the batch's loss from before the step.

    `model(tokens)` gives (B,) probabilities, and `labels` are (B,) floats, 0 or 1. The loss is the
    negative log-probability of the right label, averaged over the batch. It stays finite when a
    probability is exactly 0 or 1.
    """
    # BEGIN SOLUTION
    # This function limits each logarithm to -100 or more, so the loss is finite at 0 and 1.
    loss = F.binary_cross_entropy(model(tokens), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()
    # END SOLUTION


def validation_loss(model: nn.Module, loader: Loader) -> float:
    """The loss of `train_step`, averaged over all the sentences of `loader`. Computes no gradients."""
    # BEGIN SOLUTION
    total, count = 0.0, 0
    with torch.no_grad():
        for tokens, labels in loader:
            total += F.binary_cross_entropy(model(tokens), labels, reduction="sum").item()
            count += len(labels)
    return total / count
    # END SOLUTION


def accuracy(model: nn.Module, loader: Loader) -> float:
    """The share of all the sentences of `loader` that `model` labels correctly, from 0 to 1.

    A probability above 0.5 means grammatical (1), and any other means ungrammatical (0).
    Computes no gradients.
    """
    # BEGIN SOLUTION
    correct, count = 0, 0
    with torch.no_grad():
        for tokens, labels in loader:
            correct += int(((model(tokens) > 0.5) == labels).sum())
            count += len(labels)
    return correct / count
    # END SOLUTION
