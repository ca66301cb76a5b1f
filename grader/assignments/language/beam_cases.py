"""Searches whose right answer is the same under every reasonable reading of the handout.

Readings differ on whether a finished text takes a slot in the beam, and on whether a text cut at
max_length counts. A model here says only a few sentences, so a beam as wide as their number drops
none under any reading, and the answer comes from listing them.
"""

import math
from collections import defaultdict
from collections.abc import Callable

import numpy as np

Sentences = dict[str, float]  # each with its probability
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
    """Random sentences over three letters, one of them `longest` characters long, that suit a check."""
    while True:
        letters = list(rng.choice(list("abcdefghijklmnopqrstuvwxy "), 3, replace=False))
        texts: dict[str, None] = {}
        while len(texts) < count:
            length = rng.integers(1, longest) if texts else longest - 1
            texts["".join(letters[index] for index in rng.integers(3, size=length)) + "."] = None
        weights = np.exp(rng.uniform(-2.5, 0, count))
        sentences = dict(zip(texts, (weights / weights.sum()).tolist(), strict=True))
        if suits(sentences):
            return sentences


def garden_path(rng: np.random.Generator, rank: int) -> tuple[Sentences, str, str]:
    """A model whose best sentence is only `rank`-th after three characters; that sentence; and the next best.

    The stems ahead of it each split three ways later. It alone has its first two characters, so it
    looks certain to a search that ranks by the last character, or that prunes each text's children apart.
    """
    letters = "".join(rng.permutation(list("abcdefghijklmnopqrstuvwxyz")))
    weights = {}
    for place in range(rank - 1):
        for ending, share in zip("xyz", (0.5, 0.3, 0.2), strict=True):
            weights[f"{letters[:2]}{letters[3 + place]}{letters[2]}{ending}."] = share * (1 - 0.03 * place)
    runner_up, winner = next(iter(weights)), f"{letters[0]}{letters[-4:]}."
    weights[winner] = 1 - 0.03 * (rank - 1)
    return {text: weight / sum(weights.values()) for text, weight in weights.items()}, winner, runner_up
