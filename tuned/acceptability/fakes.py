"""Copies of real sentences with one random edit. Most are ungrammatical, which is enough for pre-training."""

import random
from collections import defaultdict
from collections.abc import Sequence

from homework.acceptability.data import Vocabulary

Sentence = list[int]
Fake = tuple[Sentence, int]  # and the position at which it goes wrong

CONFUSABLE = (
    "a an the this that these those some any every no many much each",
    "i me my myself",
    "he him his himself",
    "she her herself",
    "we us our ourselves",
    "they them their themselves",
    "you your yourself",
    "it its itself there",
    "himself herself myself themselves itself yourself",
    "am is are was were be been being",
    "has have had having",
    "do does did done doing",
    "is has does will to was had did can",
    "to of in on at for with from by into about as than",
    "that which who what whom whether if how where when",
    "more most as so too very",
)
INTRUDERS = "the a to of that it him them is be was not and for with what who have did there by on"


class Faker:
    """Edits sentences, which are lists of word numbers. The last token, most often a period, stays last."""

    def __init__(self, sentences: Sequence[Sentence], vocabulary: Vocabulary) -> None:
        self.intruders = [vocabulary[word] for word in INTRUDERS.split() if word in vocabulary]
        self.rivals: dict[int, list[int]] = defaultdict(list)  # word -> those that might wrongly stand in its place
        for family in [*map(str.split, CONFUSABLE), *(_inflections(word) for word in vocabulary if len(word) > 2)]:
            members = sorted({vocabulary[word] for word in family if word in vocabulary})
            for member in members:
                self.rivals[member] += [other for other in members if other != member]
        self.places: dict[int, list[tuple[Sentence, int]]] = defaultdict(list)  # word -> where it occurs
        for sentence in sentences:
            for at, word in enumerate(sentence):
                self.places[word].append((sentence, at))

    def fake(self, sentence: Sentence) -> Fake:
        """A sentence that differs from `sentence`, which is one of those given and has two tokens or more."""
        edits = (self.swap, self.delete, self.insert, self.confuse, self.move, self.splice)
        while True:
            [edit] = random.choices(edits, cum_weights=(15, 32, 47, 75, 85, 100))
            edited, at = edit(sentence, random.randrange(len(sentence) - 1))
            if edited != sentence and len(edited) > 1:
                return edited, min(at, len(edited) - 1)

    def swap(self, words: Sentence, at: int) -> Fake:
        other = min(at + 1, len(words) - 2)
        return [*words[:at], *reversed(words[at : other + 1]), *words[other + 1 :]], at

    def delete(self, words: Sentence, at: int) -> Fake:
        return words[:at] + words[at + 1 :], at

    def insert(self, words: Sentence, at: int) -> Fake:
        """Add a function word before or after the word, or say the word twice."""
        word = random.choice(self.intruders) if self.intruders and random.random() < 0.75 else words[at]
        at += random.getrandbits(1)
        return [*words[:at], word, *words[at:]], at

    def confuse(self, words: Sentence, at: int) -> Fake:
        """Use another form of a word, or another word of its closed class."""
        at = random.choice([place for place, word in enumerate(words[:-1]) if self.rivals[word]] or [at])
        return [*words[:at], random.choice(self.rivals[words[at]] or [words[at]]), *words[at + 1 :]], at

    def move(self, words: Sentence, at: int) -> Fake:
        end = min(at + random.randint(1, 3), len(words) - 1)
        rest = words[:at] + words[end:]
        to = random.randrange(len(rest))
        return rest[:to] + words[at:end] + rest[to:], min(at, to)

    def splice(self, words: Sentence, at: int) -> Fake:
        """Go on as another sentence does after the same word. Each pair of words is real, and only the whole is not."""
        other, place = random.choice(self.places[words[at]])
        return (words[:at] + other[place:] if at else words), at


def _inflections(word: str) -> list[str]:
    """The word's regular forms, if it is a stem. Those that don't exist are in no vocabulary."""
    stem, doubled = word.removesuffix("e"), word + word[-1]
    endings = [stem + ending for ending in ("es", "ed", "en", "ing")]
    return [word, f"{word}s", f"{word}ly", f"{doubled}ed", f"{doubled}ing", *endings]
