"""Tiny language models whose answers are known exactly. The judge and the child build the same one from a dict.

Each depends on the whole of its context, and keeps every log-probability finite.

    {"sentences": {"ab.": 0.7, "b.": 0.3}}   says one of these, with these probabilities
    {"letters": [28 probabilities]}          draws every character from this distribution
    {"seed": 5}                              has an unrelated random distribution after each prefix
"""

import string
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

VOCAB = string.ascii_lowercase + " ."
# The log-probabilities of what a model never says. A stray period is the least likely of all, so it never
# takes a beam's spare slot, whichever way a search treats finished texts.
NEVER = np.array([-40.0] * 27 + [-60.0])

Toy = dict[str, Any]


def next_log_probs(toy: Toy, prefix: str) -> NDArray[np.float64]:
    if "seed" in toy:
        scores = np.random.default_rng([toy["seed"], zlib.crc32(prefix.encode())]).normal(0, 1.5, len(VOCAB))
        return scores - np.logaddexp.reduce(scores)
    weights = np.array(toy["letters"]) if "letters" in toy else _continuations(toy["sentences"], prefix)
    with np.errstate(divide="ignore"):
        return np.maximum(np.log(weights / weights.sum()), NEVER)


def _continuations(sentences: dict[str, float], prefix: str) -> NDArray[np.float64]:
    weights = np.zeros(len(VOCAB))
    for sentence, probability in sentences.items():
        if len(sentence) > len(prefix) and sentence.startswith(prefix):
            weights[VOCAB.index(sentence[len(prefix)])] += probability
    if weights.any():
        return weights
    if "." in prefix:  # certain of more, to tempt code that goes on after a period
        weights[VOCAB.index("z" if prefix.endswith(".") else ".")] = 1
    else:  # off its script: any letter, and no two quite alike
        weights[:-1] = np.linspace(1, 0.9, len(VOCAB) - 1)
    return weights
