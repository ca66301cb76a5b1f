"""Tiny translation models whose every probability the judge knows, and the token ids that checks use."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

NEVER = -40.0  # the log-probability of what a toy rules out: finite, so that no sum becomes NaN


class Ids(NamedTuple):
    """The submission's own special ids, so that any tokenizer will do."""

    pad: int
    bos: int
    eos: int

    @property
    def size(self) -> int:
        return max(*self, 63) + 1

    def words(self, count: int) -> list[int]:
        """The lowest ordinary ids. 0 is one of them if PAD is not 0."""
        return [token for token in range(count + 3) if token not in self][:count]


class Toy(TypedDict):
    """The next token depends on the whole source and the whole prefix, and text goes on after EOS."""

    ids: list[int]  # PAD, BOS, EOS
    words: int  # how many ordinary tokens it uses
    seed: int
    shortest: int  # EOS can't come before this many tokens
    longest: int  # and must come after this many
    script: dict[str, list[float]]  # for a prefix, as str(list), the probabilities of the words, and perhaps EOS


def next_log_probs(toy: Toy, source: Sequence[int], prefix: Sequence[int]) -> NDArray[np.float64]:
    ids = Ids(*toy["ids"])
    words = ids.words(toy["words"])
    scores = np.full(ids.size, NEVER)
    if str(list(prefix)) in toy["script"]:
        probabilities = toy["script"][str(list(prefix))]
        scores[[*words, ids.eos][: len(probabilities)]] = np.log(np.maximum(probabilities, np.exp(NEVER)))
    elif not {*prefix} <= {*words}:
        scores[words] = 0
    elif len(prefix) == toy["longest"]:
        scores[ids.eos] = 0
    else:
        choices = words if len(prefix) < toy["shortest"] else [*words, ids.eos]
        context = repr((toy["seed"], [token for token in source if token != ids.pad], list(prefix)))
        scores[choices] = np.random.default_rng(zlib.crc32(context.encode())).normal(size=len(choices))
    return scores - np.logaddexp.reduce(scores)
