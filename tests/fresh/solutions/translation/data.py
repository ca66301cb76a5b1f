"""From sentence pairs to batches: cleaning, keeping the validation sentences out, and padding."""

import random
from collections.abc import Iterable, Sequence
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
    kept, seen = [], set()
    dropped = {"empty": 0, "overlong": 0, "mismatched": 0, "repeated": 0}
    for spanish, english in pairs:
        a, b = spanish.split(), english.split()
        short, long = sorted((len(a), len(b)))
        pair = (" ".join(a), " ".join(b))
        if short == 0:
            dropped["empty"] += 1
        elif long > max_words:
            dropped["overlong"] += 1
        elif long > max_ratio * short:
            dropped["mismatched"] += 1
        elif pair in seen:
            dropped["repeated"] += 1
        else:
            seen.add(pair)
            kept.append(pair)
    return kept, dropped


def without_overlap(pairs: Sequence[Pair], validation: Sequence[Pair]) -> list[Pair]:
    """The pairs, in their order, that share neither their Spanish nor their English with any validation pair."""
    spanish, english = {s for s, _ in validation}, {e for _, e in validation}
    return [(s, e) for s, e in pairs if s not in spanish and e not in english]


class Batch(NamedTuple):
    """Token ids (torch.long). Each row is filled at its end with PAD, to the length of the longest."""

    source: Tensor  # (B, S): the Spanish tokens
    target_in: Tensor  # (B, T), which the decoder reads: BOS, then the English tokens
    target_out: Tensor  # (B, T), which it must predict: the English tokens, then EOS


def make_batch(examples: Sequence[Example]) -> Batch:
    """One or more examples as a Batch, in their order. Leave the examples as they are: each epoch uses them."""
    return Batch(
        pad([source for source, _ in examples]),
        pad([[BOS, *target] for _, target in examples]),
        pad([[*target, EOS] for _, target in examples]),
    )


def pad(rows: Sequence[list[int]]) -> Tensor:
    """(len(rows), length of the longest), with PAD at the end of the shorter rows."""
    length = max(map(len, rows))
    return torch.tensor([row + [PAD] * (length - len(row)) for row in rows], dtype=torch.long)


def group_by_length(examples: Sequence[Example], batch_tokens: int) -> list[list[Example]]:
    """One epoch, shuffled, in groups of about `batch_tokens` tokens a side that need next to no padding."""

    def lengths(example: Example) -> tuple[int, int]:
        source, target = map(len, example)
        return source, target if source % 2 else -target  # up, then down: neighbours are always alike

    groups: list[list[Example]] = [[]]
    tokens = 0
    for example in sorted(random.sample(examples, len(examples)), key=lengths):
        if tokens >= 2 * batch_tokens:
            groups.append([])
            tokens = 0
        groups[-1].append(example)
        tokens += len(example[0]) + len(example[1]) + 1
    random.shuffle(groups)
    return groups
