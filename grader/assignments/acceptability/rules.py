"""Rules that turn a grammatical sentence into an ungrammatical one.

Each rule yields every way in which it can break a sentence. The rules touch closed word classes
only, in places where the change is almost never English, so that the labels need no judge.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise

Words = list[str]

OTHER_NUMBER = {"is": "are", "are": "is", "am": "is", "were": "was", "has": "have", "have": "has", "does": "do"}
OTHER_CASE = {"i": "me", "he": "him", "she": "her", "we": "us", "they": "them"}
DETERMINERS = {"the", "a", "an", "our", "my", "their", "your", "its"}
PREPOSITIONS = {"of", "from", "into", "with", "at", "for", "in", "on"}
MODALS = {"will", "would", "can", "could", "must", "should", "shall", "may", "might"}
BE = {"am", "is", "are", "was", "were"}
NEVER_TWICE = DETERMINERS | {"of", "from", "with", "at", "and", "we", "they", "he", "she", "must", "would", "should"}
ENDS = {".", "?", "!", ","}


def agreement(words: Words) -> Iterator[Words]:
    """we are -> we is; they left -> them left"""
    for i, (before, word) in enumerate(pairwise(words), 1):
        if word in OTHER_NUMBER and before not in {"who", "that", "which", "and", "there", ","}:
            yield [*words[:i], OTHER_NUMBER[word], *words[i + 1 :]]
    if words[0] in OTHER_CASE:
        yield [OTHER_CASE[words[0]], *words[1:]]


def order(words: Words) -> Iterator[Words]:
    """in the house -> the in house, or in house the; must be -> be must"""
    for i, (first, second) in enumerate(pairwise(words)):
        ends_phrase = i + 2 < len(words) and words[i + 2] in ENDS | PREPOSITIONS | BE | MODALS
        if (
            (first in PREPOSITIONS and second in DETERMINERS)
            or (first in DETERMINERS and ends_phrase)
            or (first in MODALS and second in {"be", "have"})
        ):
            yield [*words[:i], second, first, *words[i + 2 :]]


def missing(words: Words) -> Iterator[Words]:
    """in the house . -> in the . ; we are going -> we going; it is a -> it a; want to -> want"""
    for i in range(1, len(words) - 1):
        before, word, after = words[i - 1 : i + 2]
        subject = i == 1 and (before in OTHER_CASE or before in {"it", "this", "there"})
        if (
            (before in DETERMINERS and after in ENDS | {"of"})
            or (subject and word in BE and (after in DETERMINERS or after == "not" or after.endswith("ing")))
            or (word == "to" and before in {"want", "wants", "able", "ought", "intend", "tried"})
        ):
            yield [*words[:i], *words[i + 1 :]]


def doubled(words: Words) -> Iterator[Words]:
    """the house -> the the house"""
    for i, word in enumerate(words):
        if word in NEVER_TWICE:
            yield [*words[: i + 1], *words[i:]]


RULES: tuple[Callable[[Words], Iterator[Words]], ...] = (agreement, order, missing, doubled)
