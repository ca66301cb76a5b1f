"""From sentence pairs to batches: cleaning, keeping the validation sentences out, and padding."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .tokenizer import BOS, EOS, PAD

Pair = tuple[str, str]  # (Spanish, English)
Example = tuple[list[int], list[int]]  # the token ids of a pair, without BOS or EOS


def clean_pairs(
    pairs: Iterable[Pair], max_words: int = 50, max_ratio: float = 3.0
) -> tuple[list[Pair], dict[str, int]]:
    """The pairs that are fit to train on, in their order, and how many were dropped for each reason.

    A sentence's words are sentence.split(), and a kept sentence is its words joined by single spaces.
    A pair is dropped for the first of these reasons that applies:

        "empty"       a side has no words
        "overlong"    a side has more than max_words words
        "mismatched"  a side has more than max_ratio times as many words as the other
        "repeated"    the same pair has been kept already. Another translation of a sentence is no repeat.
    """
    # BEGIN SOLUTION
    kept: dict[Pair, None] = {}  # a set that keeps its order
    dropped: Counter[str] = Counter()
    for spanish, english in pairs:
        source, target = spanish.split(), english.split()
        shorter, longer = sorted([len(source), len(target)])
        pair = " ".join(source), " ".join(target)
        if shorter == 0:
            dropped["empty"] += 1
        elif longer > max_words:
            dropped["overlong"] += 1
        elif longer > max_ratio * shorter:
            dropped["mismatched"] += 1
        elif pair in kept:
            dropped["repeated"] += 1
        else:
            kept[pair] = None
    return list(kept), dict(dropped)
    # END SOLUTION


def without_overlap(pairs: Sequence[Pair], validation: Sequence[Pair]) -> list[Pair]:
    """The pairs, in their order, that share neither their Spanish nor their English with any validation pair."""
    # BEGIN SOLUTION
    sources, targets = {spanish for spanish, _ in validation}, {english for _, english in validation}
    return [(spanish, english) for spanish, english in pairs if spanish not in sources and english not in targets]
    # END SOLUTION


class Batch(NamedTuple):
    """Token ids (torch.long). Each row is filled at its end with PAD, to the length of the longest."""

    source: Tensor  # (B, S): the Spanish tokens
    target_in: Tensor  # (B, T), which the decoder reads: BOS, then the English tokens
    target_out: Tensor  # (B, T), which it must predict: the English tokens, then EOS


def make_batch(examples: Sequence[Example]) -> Batch:
    """One or more examples as a Batch, in their order. Leave the examples as they are: each epoch uses them."""
    # BEGIN SOLUTION
    return Batch(
        source=pad([source for source, _ in examples]),
        target_in=pad([[BOS, *target] for _, target in examples]),
        target_out=pad([[*target, EOS] for _, target in examples]),
    )
    # END SOLUTION


def pad(rows: Sequence[list[int]]) -> Tensor:
    """(len(rows), length of the longest), with PAD at the end of the shorter rows."""
    length = max(map(len, rows))
    return torch.tensor([row + [PAD] * (length - len(row)) for row in rows], dtype=torch.long)


def group_by_length(examples: Sequence[Example], batch_tokens: int) -> Iterator[list[Example]]:
    """One epoch, shuffled, in groups of about `batch_tokens` tokens a side that need next to no padding."""
    by_lengths: dict[tuple[int, int], list[int]] = defaultdict(list)
    for index, (source, target) in enumerate(examples):
        by_lengths[len(source), len(target)].append(index)
    groups: list[list[int]] = [[]]
    tokens = 0
    # The targets' lengths go up for one source length and down for the next, so that neighbours are always alike.
    for lengths in sorted(by_lengths, key=lambda sides: (sides[0], sides[1] if sides[0] % 2 else -sides[1])):
        random.shuffle(by_lengths[lengths])
        for index in by_lengths[lengths]:
            if tokens >= 2 * batch_tokens:
                groups.append([])
                tokens = 0
            groups[-1].append(index)
            tokens += sum(lengths) + 1
    random.shuffle(groups)
    return ([examples[index] for index in group] for group in groups)
