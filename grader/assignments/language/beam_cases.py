"""Searches whose right answer is the same under every reasonable reading of the handout.

Readings differ on whether a finished text takes a slot in the beam, and on whether a text cut at
max_length counts. A model here says only a few sentences, so a beam as wide as their number drops
none under any reading, and the answer comes from listing them.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from .toys import VOCAB, Sentences

Score = Callable[[float, int], float]  # from a log-likelihood and a length

MARGIN = 0.01  # between the last text that is in and the first that is out, so ties and rounding decide nothing


def total(log_likelihood: float, length: int) -> float:
    return log_likelihood


def average(log_likelihood: float, length: int) -> float:
    return log_likelihood / length


def best(sentences: Sentences, count: int, score: Score = total) -> set[str] | None:
    """The `count` best sentences, or None if the choice is a close one."""
    scores = {text: score(math.log(probability), len(text)) for text, probability in sentences.items()}
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    clear = count >= len(ranked) or scores[ranked[count - 1]] - scores[ranked[count]] > MARGIN
    return set(ranked[:count]) if clear else None


def tells_apart(count: int, scores: list[Score], sentences: Sentences) -> bool:
    """Whether each score clearly picks other sentences than the rest do, if there is any picking to do."""
    answers = [best(sentences, count, score) for score in scores]
    return count >= len(sentences) or all(answer and answers.count(answer) == 1 for answer in answers)


def cut(sentences: Sentences, max_length: int) -> Sentences:
    """The texts of a search that stops at `max_length`."""
    texts: Sentences = defaultdict(float)
    for text, probability in sentences.items():
        texts[text[:max_length]] += probability
    return dict(texts)


def draw(rng: np.random.Generator, count: int, longest: int, suits: Callable[[Sentences], object]) -> Sentences:
    """Random sentences that suit a check, one of them `longest` characters long.

    They branch from each other, and no letter comes in two places, so the last character tells all that matters.
    """
    while True:
        letters = iter(rng.permutation(list(VOCAB[:25])))
        stems = ["".join(itertools.islice(letters, longest - 1))]
        while len(stems) < count:
            length = int(rng.integers(1, longest))
            stem = stems[rng.integers(len(stems))][: rng.integers(length)]
            stems.append(stem + "".join(itertools.islice(letters, length - len(stem))))
        weights = np.exp(rng.uniform(-2.5, 0, count))
        sentences = dict(zip([f"{stem}." for stem in stems], (weights / weights.sum()).tolist(), strict=True))
        if len(sentences) == count and suits(sentences):
            return sentences


def garden_path(rng: np.random.Generator, rank: int, alone: bool = True) -> tuple[Sentences, str]:
    """A model whose best sentence is only `rank`-th after two characters, and that sentence.

    The stems ahead of it each split three ways next. If it is `alone` with its first character, it looks certain
    to a search that ranks by the last character's probability. If not, it is the least likely of its siblings.
    """
    own, *letters = rng.permutation(list(VOCAB[:21]))
    stems = [first + second for first in letters[:6] for second in letters[:0:-1]][: rank - 1]
    weights = {
        f"{stem}{ending}.": share * (1 - 0.2 * place / rank)
        for place, stem in enumerate(stems)
        for ending, share in zip("vwx", (0.5, 0.3, 0.2), strict=True)
    }
    weights[winner := f"{own if alone else stems[0][0]}y ."] = 0.75
    return {text: weight / sum(weights.values()) for text, weight in weights.items()}, winner
