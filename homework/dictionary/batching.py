"""Which definitions a model trains on, in batches with little padding."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence

import torch

from .examples import Example

Row = tuple[list[int], int]  # a description's tokens, and its head word's row of the table
POOL = 16  # so many batches' worth of rows are sorted together


def shuffled(examples: Sequence[Example]) -> Iterator[Example]:
    """One pass after another, without end."""
    while True:
        yield from (examples[i] for i in torch.randperm(len(examples)).tolist())


def common_first(
    examples: Sequence[Example], counts: dict[str, float], common: float = 0.3, early: float = 0.5
) -> Iterator[Example]:
    """Random ones, without end. People mostly ask for common words in their first senses, so those come up more."""
    senses, weights = Counter[str](), []
    for head, _ in examples:
        senses[head] += 1
        # senses[head] is 1 for a word's first definition, 2 for its second, ... Powers below 1 soften both effects.
        weights.append((1 + counts[head]) ** common / senses[head] ** early)
    while True:
        yield from random.choices(examples, weights, k=len(examples))


def with_words_dropped(rows: Iterator[Row], rate: float) -> Iterator[Row]:
    """A definition is then a little different each time, so it is harder to learn by heart."""
    for tokens, head in rows:
        yield [token for token in tokens if random.random() >= rate] or tokens, head


def batches_of(rows: Iterator[Row], batch_size: int) -> Iterator[list[Row]]:
    """Each row shares a batch with those of its neighbours that are about as long."""
    while True:
        pool = sorted((next(rows) for _ in range(POOL * batch_size)), key=lambda row: len(row[0]))
        batches = [pool[i : i + batch_size] for i in range(0, len(pool), batch_size)]
        yield from random.sample(batches, POOL)
