"""Training batches with little padding."""

import random
from collections.abc import Iterator

Row = tuple[list[int], int]  # a description's tokens, and its head word's row of the table
POOL = 16  # so many batches' worth of rows are sorted together


def batches_of(rows: list[Row], batch_size: int) -> Iterator[list[Row]]:
    """Each row once. Among its neighbours in `rows`, it shares a batch with those of like length."""
    for start in range(0, len(rows), POOL * batch_size):
        pool = sorted(rows[start : start + POOL * batch_size], key=lambda row: len(row[0]))
        batches = [pool[i : i + batch_size] for i in range(0, len(pool), batch_size)]
        random.shuffle(batches)
        yield from batches


def epochs(rows: list[Row], batch_size: int) -> Iterator[list[Row]]:
    """One shuffled pass after another, without end."""
    while True:
        yield from batches_of(random.sample(rows, len(rows)), batch_size)
