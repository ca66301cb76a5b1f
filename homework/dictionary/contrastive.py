"""A second objective. The cosine loss only pulls towards the right word; this one also pushes away from the others."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import Optimizer

from .model import DefinitionModel

SHARPNESS = 18  # from cosines to logits
SAMPLED = 1536  # words, in each step


def softmax_step(model: DefinitionModel, optimizer: Optimizer, tokens: Tensor, lengths: Tensor, heads: Tensor) -> float:
    """As train_step, on an estimate of the cross-entropy over all V head words: a sampled softmax.

    The closest rivals, which are the batch's head words and the words of its descriptions, all take part.
    A random sample stands for the rest, each of its words for V / SAMPLED of them.
    """
    size = len(model.head_words)
    # Only with pretrained input is a token also a row of head_vectors. Otherwise the rivals are just the heads.
    described_by = tokens[tokens < size] if model.config["input_words"] is None else heads
    rivals, places = torch.cat([heads, described_by]).unique(return_inverse=True)  # rivals[places[b]] is heads[b]
    sample = torch.randint(size, (SAMPLED,), device=heads.device)
    sample = sample[~torch.isin(sample, rivals)]
    log_weights = torch.cat([torch.zeros_like(rivals), torch.ones_like(sample)]) * math.log(size / SAMPLED)  # (C,)
    candidates = F.normalize(model.head_vectors[torch.cat([rivals, sample])])  # (C, width)
    # addmm(a, x, y) is a + x @ y. Adding log(w) to a logit makes its word count w times in the softmax.
    logits = torch.addmm(log_weights, SHARPNESS * F.normalize(model(tokens, lengths)), candidates.T)  # (B, C)
    loss = F.cross_entropy(logits, places[: len(heads)])
    optimizer.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    return loss.item()
