"""Tiny translation models whose every probability the judge knows, and the token ids that checks use."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...probing import Floats, Ints

VOCABULARY = 4000  # the size of a real one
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

    def sentences(self, rng: np.random.Generator, lengths: Sequence[int]) -> Ints:
        """Rows of these lengths, padded to the longest."""
        tokens = rng.choice(self.words(50), (len(lengths), max(lengths)))
        return np.where(np.arange(max(lengths)) < np.array(lengths)[:, None], tokens, self.pad)


class Toy(NamedTuple):
    """The next token depends on the whole source and the whole prefix, and text goes on after EOS."""

    ids: Ids
    seed: int
    words: int  # how many ordinary tokens it uses
    shortest: int  # EOS can't come before this many tokens
    longest: int  # and is the likeliest after this many
    script: dict[str, list[float]]  # for a prefix, as str(list), the probabilities of the words, and perhaps EOS
    strict: bool = False  # step refuses no rows, or rows that its state lacks, as the real one does
    vocabulary: int = 0  # if given, it has so many ordinary tokens, and uses the last ones

    def log_probs(self, source: Sequence[int], prefix: Sequence[int]) -> Floats:
        eos, (*words, dead_end) = self.ids.eos, self.ids.words(self.vocabulary or self.words + 1)[-self.words - 1 :]
        scores = np.full(max(self.ids.size, self.vocabulary + 3), NEVER)
        scores[eos] += 5 if len(prefix) > self.longest + 1 else 10 * NEVER
        if probabilities := self.script.get(str(list(prefix))):
            scores[[*words, eos][: len(probabilities)]] = np.log(np.maximum(probabilities, np.exp(NEVER)))
        elif eos not in prefix and not {*prefix} <= {*words}:
            return scores  # nothing good follows a token that was ruled out
        else:
            rng = np.random.default_rng(zlib.crc32(repr((self.seed, [*source], [*prefix])).encode()))
            choices = [*words, eos] if eos in prefix or len(prefix) >= self.shortest else words
            choices = [eos] if len(prefix) == self.longest and eos not in prefix else choices
            scores[choices] = rng.normal(size=len(choices)).round(2) + 5e-4 * np.arange(len(choices))  # no ties
            if len(choices) == 1:  # even that is not certain, so it counts in the total
                scores[dead_end] = scores[choices[0]] - rng.uniform(0.2, 3)
        return scores - np.logaddexp.reduce(scores)
