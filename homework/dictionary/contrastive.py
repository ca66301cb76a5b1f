# BEGIN STAFF
"""How --best trains: a softmax over the vocabulary, on definitions made to look more like what people type."""

import math
import random
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import Optimizer

from .batching import POOL, Row, batches_of
from .gated import GatedEncoder
from .model import DefinitionModel
from .vectors import WordVectors

SHARPNESS = 18  # from cosines to logits
NEGATIVES = 1536
COMMON_POWER = 0.4  # a definition is drawn in proportion to its word's count to this power,
SENSE_POWER = 0.8  # over its place among that word's definitions to this one
PRIOR = 0.035
WORD_DROPOUT = 0.1
# People wrap what they mean in words that a dictionary has little use for.
OPENINGS = (
    "something that", "something you", "a thing that", "the thing you", "when you", "when something is", "what you",
    "a word for", "a word that describes", "another word for", "this is", "it is", "describes", "used to describe",
    "to", "you", "if you are", "one of the", "a kind of", "the name for", "how you", "what happens when", "means",
)  # fmt: skip
FILLERS = (
    "you", "your", "something", "someone", "they", "it", "very", "really", "a lot", "often", "usually", "for example",
    "like", "can", "might", "that you", "things", "people", "is", "are", "get", "do", "have", "lots of", "so", "maybe",
)  # fmt: skip


def softmax_step(model: DefinitionModel, optimizer: Optimizer, tokens: Tensor, lengths: Tensor, heads: Tensor) -> float:
    """One step on an estimate of the cross-entropy over all head words.

    The words that compete most, which are the batch's heads and the words of its descriptions, all take part.
    A uniform sample stands for the rest, each for many.
    """
    size = len(model.head_words)
    inputs = tokens[tokens < size] if model.config["input_words"] is None else heads
    rivals, places = torch.cat([heads, inputs]).unique(return_inverse=True)
    sample = torch.randint(size, (NEGATIVES,), device=heads.device)
    sample = sample[~torch.isin(sample, rivals)]
    shares = torch.cat([torch.zeros_like(rivals), torch.ones_like(sample)]) * math.log(size / NEGATIVES)
    candidates = F.normalize(model.head_vectors[torch.cat([rivals, sample])])
    logits = torch.addmm(shares, SHARPNESS * F.normalize(model(tokens, lengths)), candidates.T)
    loss = F.cross_entropy(logits, places[: len(heads)])
    optimizer.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    return loss.item()


def everyday_batches(
    model: DefinitionModel, table: WordVectors, rows: list[Row], batch_size: int
) -> Iterator[list[Row]]:
    """Batches without end. Common words and their first senses come up more often."""
    senses, weights, counts = Counter[int](), [], table.counts.tolist()
    for _, head in rows:
        senses[head] += 1
        weights.append((1 + counts[head]) ** COMMON_POWER / senses[head] ** SENSE_POWER)
    openings, fillers = ([model.tokenize(phrase) for phrase in phrases] for phrases in (OPENINGS, FILLERS))

    def reword(tokens: list[int]) -> list[int]:
        kept = [token for token in tokens if random.random() >= WORD_DROPOUT] or tokens[:]
        while random.random() < 0.35:
            place = random.randint(0, len(kept))
            kept[place:place] = random.choice(fillers)
        return random.choice(openings) + kept if random.random() < 0.3 else kept

    cumulative = list(accumulate(weights))
    while True:
        drawn = random.choices(rows, cum_weights=cumulative, k=POOL * batch_size)
        yield from batches_of([(reword(tokens), head) for tokens, head in drawn], batch_size)


def favour_common_words(model: DefinitionModel, table: WordVectors) -> None:
    """Point a gated encoder's prior along the direction that best predicts the log of a word's count."""
    if isinstance(model.encoder, GatedEncoder):
        units, commonness = F.normalize(table.vectors[: table.heads]), table.counts[: table.heads].log1p()
        ridge = 1e-2 * table.heads / table.width * torch.eye(table.width)
        direction = torch.linalg.solve(units.T @ units + ridge, units.T @ (commonness - commonness.mean()))
        model.encoder.prior.copy_(PRIOR * direction)


# END STAFF
