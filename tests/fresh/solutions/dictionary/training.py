"""The objective, and one step towards it."""

import torch.nn.functional as F
from torch import Tensor
from torch.optim import Optimizer

from .model import DefinitionModel


def cosine_loss(predicted: Tensor, targets: Tensor) -> Tensor:
    """The mean cosine distance, 1 - cos, between the rows of two (B, width) tensors, as a 0-d tensor.

    Neither has rows of unit length. A row of zeros has a cosine of 0 with everything.
    """
    return (1 - F.cosine_similarity(predicted, targets, dim=1)).mean()


def train_step(model: DefinitionModel, optimizer: Optimizer, tokens: Tensor, lengths: Tensor, heads: Tensor) -> float:
    """Take one step of `optimizer` on this batch alone. Returns the loss as it was before the step.

    The loss is the cosine_loss between model(tokens, lengths) and the rows `heads` (B,) of model.head_vectors.
    """
    optimizer.zero_grad()
    loss = cosine_loss(model(tokens, lengths), model.head_vectors[heads])
    loss.backward()
    optimizer.step()
    return loss.item()
