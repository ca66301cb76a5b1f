"""A cheaper update than `train_step`: a sampled softmax (Jean et al., 2015), over batches of several lengths.

Scoring the whole vocabulary takes about as long as the rest of a small model. A batch holds only a few hundred
distinct tokens, so we score those, and let a random sample of the others stand for them all.
"""

import math
from collections.abc import Sequence
from statistics import fmean

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import Optimizer

from homework.translation import PAD, Batch, Transformer, padding_mask

from ..cores import generator, side_by_side


def sampled_loss(decoded: Tensor, table: Tensor, target: Tensor, samples: int, smoothing: float) -> Tensor:
    """An estimate of label_smoothing_loss(decoded @ table.T, target) for decoded (N, d_model) and no padding."""
    present, columns = target.unique(return_inverse=True)
    absent = torch.randperm(len(table), generator=generator(), device=table.device)
    absent = absent[~torch.isin(absent, present)]
    sample = absent[:samples]
    log_weights = table.new_zeros(len(present) + len(sample))
    log_weights[len(present) :] = math.log(max(1, len(absent) / samples))  # each stands for that many
    logits = F.linear(decoded, F.embedding(torch.cat([present, sample]), table), log_weights)
    # Smoothing needs only the mean logit, and the mean row of the table gives that exactly.
    of_target = (decoded * F.embedding(target, table)).sum(1)
    return F.cross_entropy(logits, columns) + smoothing * (of_target - decoded @ table.mean(0)).mean()


def shortlist_step(
    model: Transformer, optimizer: Optimizer, batches: Sequence[Batch], samples: int, smoothing: float
) -> float:
    """One update from all of `batches`. A single length in each update would pull the model from side to side."""

    def backward(member: Transformer, own: Sequence[Batch]) -> float:
        outputs, targets = [], []
        for source, target_in, target_out in own:
            real = target_out != PAD
            outputs.append(member.decode(target_in, member.encode(source), padding_mask(source))[real])
            targets.append(target_out[real])
        loss = sampled_loss(torch.cat(outputs), member.embedding.weight, torch.cat(targets), samples, smoothing)
        loss.backward()
        return loss.item()

    members = getattr(model, "members", [model])
    optimizer.zero_grad()
    losses = side_by_side(backward, members, [batches[first :: len(members)] for first in range(len(members))])
    optimizer.step()
    return fmean(losses)
