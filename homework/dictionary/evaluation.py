"""How high the right word comes when the whole vocabulary is ranked."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F

from .examples import Example
from .model import DefinitionModel


class Evaluation(NamedTuple):
    median_rank: float  # of an even number of ranks, the mean of the middle two
    ranks: list[int]  # one for each example, in their order
    best: list[tuple[Example, int]]  # examples with their ranks, the lowest rank first
    worst: list[tuple[Example, int]]  # likewise, the highest rank first


def evaluate_model(
    model: DefinitionModel, examples: Sequence[Example], batch_size: int = 128, listed: int = 5
) -> Evaluation:
    """Rank all of model.head_words for every one of the examples, of which there is at least one.

    model.encode(descriptions) gives (n, width), and row i of model.head_vectors (V, width) belongs to
    model.head_words[i]. Use nothing else of the model, and leave it unchanged. A word's score is the cosine
    of the two vectors; neither has unit length, and a vector of zeros has a cosine of 0 with everything.

    An example's rank is the number of words that score at least as high as its head word, itself included.
    So the best rank is 1, and ties count against the model. A head word that is not in model.head_words
    takes the last rank, V.

    Encode and score at most `batch_size` descriptions at a time, so that memory doesn't grow with their number.
    `best` and `worst` have `listed` (at least 1) examples each, or all of them if there are fewer.
    """
    # BEGIN SOLUTION
    rows = {word: row for row, word in enumerate(model.head_words)}
    units = F.normalize(model.head_vectors)  # (V, width). Of unit vectors, the dot product is the cosine
    ranks = []
    for start in range(0, len(examples), batch_size):
        batch = examples[start : start + batch_size]
        cosines = F.normalize(model.encode([example.description for example in batch])) @ units.T  # (B, V)
        for (head, _), scores in zip(batch, cosines, strict=True):
            # The rank is V minus the words that score lower. A tie or a NaN is not lower, so it makes the rank worse.
            beaten = int(torch.count_nonzero(scores < scores[rows[head]])) if head in rows else 0
            ranks.append(len(scores) - beaten)
    ranked = sorted(zip(examples, ranks, strict=True), key=lambda pair: pair[1])
    return Evaluation(statistics.median(ranks), ranks, best=ranked[:listed], worst=ranked[::-1][:listed])
    # END SOLUTION
