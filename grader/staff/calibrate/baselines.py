"""Trivial models that several assignments measure their zero against."""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise


def bigram_nll(training: str, pieces: Iterable[str]) -> float:
    """The mean loss on `pieces` of a table that counts which character follows which, each once more than seen."""
    pairs, singles = Counter(pairwise(training)), Counter(training[:-1])
    asked = Counter(pair for piece in pieces for pair in pairwise(piece))
    alphabet = len({*training, *(second for _, second in asked)})
    losses = (count * math.log((singles[pair[0]] + alphabet) / (pairs[pair] + 1)) for pair, count in asked.items())
    return sum(losses) / asked.total()
