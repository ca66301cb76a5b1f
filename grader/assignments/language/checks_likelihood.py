"""Checks of log_likelihood."""

import numpy as np

from ...checking import Student, expect_close, hinting
from .rubric import likelihood
from .toys import VOCAB, next_log_probs


def expect_likelihood(student: Student, text: str) -> None:
    toy = {"seed": int(student.rng.integers(2**31))}  # a new model each time, so an answer can't be remembered
    shown = repr(text) if len(text) < 30 else f"{text[:12]!r}... of {len(text)} characters"
    what = f"log_likelihood(model, {shown})"
    with hinting("Add up log-probabilities: a product of probabilities soon rounds to 0." if len(text) > 20 else ""):
        actual = student.call("log_likelihood", what, float, toy=toy, text=text)
    columns = np.stack([next_log_probs(toy, text[:length]) for length in range(len(text) + 1)])
    rows, places = [VOCAB.index(character) for character in text], np.arange(len(text))
    terms = columns[places, rows]
    recent = [next_log_probs(toy, text[max(0, place - 1) : place])[row] for place, row in enumerate(rows)]
    mistakes = {
        "Off by one: character i is scored by column i of predict_all, not i + 1.": columns[places + 1, rows].sum(),
        "This is the mean over the characters. The log-likelihood is their sum.": terms.sum() / max(1, len(text)),
        "The sign is wrong: a log-likelihood is never above 0.": -terms.sum(),
        "The first character is left out. Column 0 of predict_all scores it.": terms[1:].sum(),
        "The last character is left out.": terms[:-1].sum(),
        "This is a probability. Return its logarithm.": np.exp(terms.sum()),
        "This adds up probabilities. Add their logarithms.": np.exp(terms).sum(),
        "This multiplies the log-probabilities. Add them.": terms.prod(),
        "Only the last character was given to the model. It needs the whole text before.": sum(recent),
        "Scoring stopped at a period. Every character of the text counts.": terms[: text.find(".") + 1].sum(),
    }
    expect_close(actual, terms.sum(), what, mistakes=mistakes)


def random_text(student: Student, length: int) -> str:
    return "".join(student.rng.choice(list(VOCAB), length))


@likelihood.check(points=4)
def sums_over_characters(student: Student) -> None:
    """It is the sum of each character's log-probability, given those before it"""
    for text in ("ab", "abc", "a", "ab", "aaaa", "zebra"):
        expect_likelihood(student, text)


@likelihood.check(points=2, needs=[sums_over_characters])
def empty_text(student: Student) -> None:
    """The empty text has a log-likelihood of 0"""
    with hinting("A sum over no characters is 0, and a model takes the empty string like any other."):
        expect_likelihood(student, "")


@likelihood.check(points=2, needs=[sums_over_characters])
def spaces_and_periods(student: Student) -> None:
    """Spaces and periods count like any other character"""
    for text in (".", " ", "a.", " a ", "so. be  it..", VOCAB):
        expect_likelihood(student, text)


@likelihood.check(points=2, needs=[sums_over_characters])
def long_text(student: Student) -> None:
    """A long text is scored whole"""
    for length in (60, 101, 400):
        expect_likelihood(student, random_text(student, length))
