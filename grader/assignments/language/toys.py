"""Tiny language models whose answers are known exactly. The judge and the child work out the same numbers."""

import string
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...probing import Floats

VOCAB = string.ascii_lowercase + " ."
# The log-probabilities of what a model never says. A stray period is the least likely of all, so it never
# takes a beam's spare slot, whichever way a search treats finished texts.
NEVER = np.array([-40.0] * 27 + [-60.0])

Sentences = dict[str, float]  # each with its probability


class Toy(NamedTuple):
    """Give `sentences`, `letters` or `seed`."""

    sentences: Sentences | None = None  # it says one of these
    letters: Sequence[Sequence[float]] | None = (
        None  # the weights of the characters at each position; the last row repeats
    )
    seed: int = 0  # it has an unrelated distribution after each prefix
    certain: bool = False  # with `seed`: it has one character to say after each prefix, never a period
    forgetful: bool = False  # it looks at the last character only
    ends_at: int = 1 << 30  # after so many characters it says a period, whatever else it would

    def next_log_probs(self, prefix: str) -> Floats:
        seen = prefix[-1:] if self.forgetful else prefix
        if len(prefix) >= self.ends_at:
            weights = np.eye(len(VOCAB))[-1]
        elif self.sentences:
            weights = self._continuations(self.sentences, seen)
        elif self.letters:
            weights = np.array(self.letters[min(len(prefix), len(self.letters) - 1)])
        elif self.certain:
            weights = np.eye(len(VOCAB))[VOCAB.index(self.says(seen))]
        else:
            weights = np.exp(np.random.default_rng([self.seed, zlib.crc32(seen.encode())]).normal(0, 1.5, len(VOCAB)))
        floor = np.append(NEVER[:-1], -1000) if self.ends_at < 1 << 30 else NEVER  # so that ending early never pays
        return np.where(weights > 0, np.log(weights / weights.sum() + 1e-30), floor)

    def says(self, seen: str) -> str:
        return VOCAB[zlib.crc32(seen.encode(), self.seed) // 7 % (len(VOCAB) - 1)]

    def columns(self, text: str) -> Floats:
        """(len(text) + 1, 28)"""
        return np.stack([self.next_log_probs(text[:length]) for length in range(len(text) + 1)])

    def log_likelihood(self, text: str) -> float:
        return float(self.columns(text)[range(len(text)), [VOCAB.index(character) for character in text]].sum())

    def _continuations(self, sentences: Sentences, prefix: str) -> Floats:
        weights = np.zeros(len(VOCAB))
        for sentence, probability in sentences.items():
            start = sentence.find(prefix) if self.forgetful else 0 if sentence.startswith(prefix) else -1
            if 0 <= start < len(sentence) - len(prefix):
                weights[VOCAB.index(sentence[start + len(prefix)])] += probability
        if weights.any():
            return weights
        if "." in prefix:  # certain of more, to tempt code that goes on after a period
            weights[VOCAB.index("z" if prefix.endswith(".") else ".")] = 1
        else:  # off its script: any letter, and no two quite alike
            weights[:-1] = np.linspace(1, 0.9, len(VOCAB) - 1)
        return weights
