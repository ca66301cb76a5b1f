"""Which definitions a model trains on, in batches with little padding."""

import random
from collections import Counter
from collections.abc import Iterator

Row = tuple[list[int], int]  # a description's tokens, and its head word's row of the table
POOL = 16  # so many batches' worth of rows are sorted together


def shuffled(rows: list[Row]) -> Iterator[Row]:
    """One pass after another, without end."""
    while True:
        yield from random.sample(rows, len(rows))


def common_first(rows: list[Row], counts: list[float], common: float = 0.3, early: float = 0.5) -> Iterator[Row]:
    """Random rows, without end. People mostly ask for common words in their first senses, so those come up more."""
    senses, weights = Counter[int](), []
    for _, head in rows:
        senses[head] += 1
        # senses[head] is 1 for a word's first definition, 2 for its second, ... Powers below 1 soften both effects.
        weights.append((1 + counts[head]) ** common / senses[head] ** early)
    while True:
        yield from random.choices(rows, weights, k=len(rows))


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
