"""Checks of sample_random."""

from collections import Counter

import numpy as np

from ...checking import Slip, Student, expect, once
from ...checking.properties import expect_frequencies, fitting_distribution
from .probes import sample_random
from .rubric import sampling
from .toys import VOCAB, Toy

NEVER_ENDS = Toy(letters=[[1] * 27 + [0]])
GREEDY = "This is greedy: it takes the likeliest character. Draw one at random from the distribution."
SEEDED = Slip("Every sample is the same. Don't seed the generator inside sample_random.", 0.2)
RANKS = np.array([0.45, 0.12, 0.06, *np.linspace(1.4, 0.6, 24) * 0.37 / 24])  # the letters' probabilities, in order


def sample(student: Student, toy: Toy, count: int = 1, **options: int) -> list[str]:
    """A sampler that ignores max_length is stopped by a period, unless that is what the check is about."""
    toy = toy if toy is NEVER_ENDS else toy._replace(ends_at=options["max_length"])
    texts = sample_random(student, toy, count, **options)
    expect(len(texts) == count, f"{student.asked} gave nothing")
    return ["".join(text) for text in texts]


def certain(student: Student, forgetful: bool = False) -> Toy:
    return Toy(seed=int(student.rng.integers(2**31)), certain=True, forgetful=forgetful)


def follows(toy: Toy, text: str, seen: slice = slice(None)) -> bool:
    """Whether each character after the first is what the toy says, given that slice of those before it."""
    return len(text) > 5 and all(text[place] == toy.says(text[:place][seen]) for place in range(1, len(text)))


@once
def draws(student: Student) -> tuple[list[str], list[str]]:
    """Samples of a model that has the same distribution everywhere, and its letters, the likeliest first."""
    letters = [VOCAB[row] for row in student.rng.permutation(27)]
    toy = Toy(letters=[[*(float(RANKS[letters.index(letter)]) for letter in VOCAB[:-1]), 0]])
    return sample(student, toy, 100, max_length=40), letters


@sampling.check(points=1)
def follows_the_model(student: Student) -> None:
    """Each character comes from the model's prediction after the one before"""
    toy = certain(student, forgetful=True)
    [text] = sample(student, toy, max_length=20)
    text, cause = text[:20].rstrip("."), ""
    if len(text) > 5 and len(set(text)) == 1 and text[0] == toy.says(""):
        cause = "Every character is drawn from the first one's distribution. Use the last column, for the text so far."
    elif follows(toy, text, slice(-2, -1)):
        cause = "Off by one: the next character is predicted by the last column of predict_all."
    elif len(text) == 1:
        cause = "It stops after one character, or keeps only one."
    message = f"{student.asked} gave {text!r}, with a model that always says {toy.says(text[:1])!r} after {text[:1]!r}"
    expect(
        follows(toy, text, slice(-1, None)),
        message,
        "Draw from model.predict_next(text), and add to text.",
        cause=cause,
    )


@sampling.check(points=1)
def draws_at_random(student: Student) -> None:
    """Likely characters come up more often, and others come up too"""
    texts, letters = draws(student)
    counts = Counter("".join(texts))
    message = f"{letters[0]!r} has probability {RANKS[0]}, and came up {counts[letters[0]]} times in {counts.total()}"
    others = [counts[letter] for letter in letters[1:]]
    expect(any(others) or not counts[letters[0]], message, cause=GREEDY)
    expect(counts[letters[0]] > max(others), message, "Give the sampler probabilities, or say that they are logits.")


REAL = [follows_the_model, draws_at_random]


@sampling.check(points=2.5, backed_by=REAL)
def character_frequencies(student: Student) -> None:
    """Characters come up as often as the model says

    A correct sampler fails once in 10 million runs at most.
    """
    texts, letters = draws(student)
    counts = Counter("".join(text[1:40] for text in texts).replace(".", ""))

    def chances(weights: np.ndarray) -> dict[str, float]:
        return dict(zip(letters, weights / weights.sum(), strict=True))

    mistakes = {
        GREEDY: chances(np.eye(27)[0]),
        "Every character is equally likely: the model is ignored.": chances(np.ones(27)),
    }
    mistakes["A softmax is taken of probabilities. The model gives log-probabilities: use them once."] = chances(
        np.exp(RANKS)
    )
    mistakes["The log-probabilities are used as weights. Take exp() first, or pass them as logits."] = chances(
        -np.log(RANKS)
    )
    cut = "Unlikely characters never come up. Draw from all 28, with no top-k or threshold."
    tempered = "A temperature makes the distribution sharper or flatter than the model's. Use it as it is."
    rivals = [{cut: chances(RANKS * (np.arange(27) < k))} for k in range(2, 27) if not counts[letters[k]]]
    rivals += [{tempered: chances(RANKS**power)} for power in np.geomspace(0.2, 12, 60)]
    cause = next(filter(None, (fitting_distribution(counts, each) for each in (mistakes, *rivals))), "")
    if cause != GREEDY and len(set(texts)) == 1:
        expect(False, f"{student.asked} gave the same text {len(texts)} times", cause=SEEDED)
    advice = "Draw each character once, with the probabilities that the model gives."
    expect_frequencies(counts, chances(RANKS), student.asked, advice, cause)


@sampling.check(points=0.75, backed_by=REAL)
def sentence_frequencies(student: Student) -> None:
    """The first character is drawn from the model too, and may be the period

    A correct sampler fails once in 10 million runs at most.
    """
    chances = {"a": 0.5, "b": 0.3, ".": 0.2}
    toy = Toy(letters=[[chances.get(character, 0) for character in VOCAB]])
    counts = Counter(text[:1] or "." for text in sample(student, toy, 300, max_length=5))
    cause = GREEDY if set(counts) == {"a"} and len(set("".join(draws(student)[0]))) == 1 else ""
    if len(counts) > 10:
        cause = "The first character is chosen without the model. Draw it from predict_next('')."
    elif set(counts) == {"a", "b"}:
        cause = "A sample never starts with a period. Treat the first character like any other."
    expect_frequencies(counts, chances, f"the first character of {student.asked}", cause=cause)


@sampling.check(points=2.5, backed_by=REAL)
def whole_text(student: Student) -> None:
    """The model is given the whole text so far"""
    toy, forgetful = certain(student), certain(student, forgetful=True)
    if not follows(forgetful, sample(student, forgetful, max_length=20)[0][:20].rstrip("."), slice(-1, None)):
        expect(False, f"{student.asked} does not follow the model's predictions", keeps=0.5)
    text = sample(student, toy, max_length=300)[0][:300].rstrip(".")
    if follows(toy, text):
        return
    memory = next((count for count in range(1, 300) if follows(toy, text, slice(-count, None))), None)
    cause = ""
    if memory == 1:
        cause = "Only the last character is given to the model. It needs all the text so far."
    elif memory:
        cause = Slip("Only the last few characters are given to the model. It needs all the text so far.", 0.4)
    message = f"{student.asked} gave {text[:20]!r}..., which is not what a model says that reads the whole text"
    expect(False, message, cause=cause)


@sampling.check(points=2, backed_by=REAL)
def stops_at_a_period(student: Student) -> None:
    """A sample ends with its first period"""
    toy = Toy({"ab.": 1}, forgetful=True)
    for text in sample(student, toy, 3, max_length=9):
        message = f"{student.asked} gave {text!r}, with a model that says 'ab.'"
        expect("." not in text[:-1], message, cause="It goes on after a period. Stop as soon as one is drawn.")
        expect(text != "ab", message, cause=Slip("The closing period is dropped. Keep it.", 0.5))
        expect(text.endswith(".") or not text.startswith("ab"), message)


def expect_length(student: Student, limit: int, **options: int) -> None:
    [text] = sample(student, NEVER_ENDS, **options)
    causes = {limit + 1: "One character too many: it draws again when the text is already max_length long."}
    causes |= {limit - 1: "One character too few: it may draw max_length characters."}
    cause = causes.get(len(text), "")
    if text.endswith("."):
        cause = "A period is added that the model did not draw. At max_length, the text just ends."
    elif limit != len(text) == 100:
        cause = "max_length is ignored or capped: the text has 100 characters."
    message = f"{student.asked} gave {len(text)} characters, with a model that never gives a period, expected {limit}"
    expect(len(text) == limit and "." not in text, message, cause=cause, keeps=0.4 * (abs(len(text) - limit) == 1))


@sampling.check(points=1, backed_by=REAL)
def stops_at_max_length(student: Student) -> None:
    """Without a period, a sample has exactly max_length characters, 100 unless given"""
    expect_length(student, 7, max_length=7)
    expect_length(student, 100)
    expect_length(student, 260, max_length=260)


@sampling.check(points=0.5, backed_by=REAL)
def shortest_samples(student: Student) -> None:
    """max_length may be 0 or 1, and a sample is a string"""
    for limit in (1, 0):
        expect_length(student, limit, max_length=limit)
    texts = sample_random(student, NEVER_ENDS, max_length=3)
    cause = "It returns a list of characters. Join them into a string."
    expect(all(isinstance(text, str) for text in texts), f"{student.asked} gave {texts[0]!r}", cause=cause)
