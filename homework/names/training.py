"""One step of training: draw a batch, then learn from it."""

import math
import random
from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import Optimizer

MAX_GRAD_NORM = 1.0


def sample_batch(names_by_class: Sequence[Sequence[str]], batch_size: int) -> tuple[list[str], list[int]]:
    """`batch_size` random names, and for each the index of its class in `names_by_class`.

    For each example, draw a class uniformly, and then one of its names uniformly. A class of 70 names
    then counts as much as one of 9,000. Every call gives a new batch.
    """
    # BEGIN SOLUTION
    labels = [random.randrange(len(names_by_class)) for _ in range(batch_size)]
    names = [random.choice(names_by_class[label]) for label in labels]
    return names, labels
    # END SOLUTION


def train_step(
    model: nn.Module, optimizer: Optimizer, inputs: Tensor, labels: Tensor, gradient_clipping: bool = False
) -> tuple[float, float, float]:
    """Take one step of `optimizer` on the mean cross-entropy of model(inputs), for the classes `labels` (B,).

    With `gradient_clipping`, a gradient whose L2 norm over all parameters is above MAX_GRAD_NORM is
    scaled down to that norm. Returns three numbers from before the step: the loss, the share of the batch
    that was classified correctly (0 to 1), and the norm of the gradient before any clipping.
    """
    # BEGIN SOLUTION
    logits = model(inputs)  # (B, classes)
    loss = F.cross_entropy(logits, labels)
    optimizer.zero_grad()
    loss.backward()
    limit = MAX_GRAD_NORM if gradient_clipping else math.inf  # with no limit, the next line only measures
    grad_norm = nn.utils.clip_grad_norm_(model.parameters(), limit)
    optimizer.step()
    accuracy = (logits.argmax(dim=1) == labels).float().mean()
    return loss.item(), accuracy.item(), grad_norm.item()
    # END SOLUTION
