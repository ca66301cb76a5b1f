"""Checks of log_likelihood."""

import numpy as np

from ...checking import Slip, Student, close, expect, expect_close, once
from .probes import log_likelihood
from .rubric import likelihood
from .toys import VOCAB, Toy

RIGHT = ""
FIRST_LEFT_OUT = Slip("The first character is left out. Column 0 of predict_all scores it.", 0.25)


def variants(toy: Toy, text: str) -> dict[str, float]:
    """The right answer, and then what each known mistake gives."""
    columns, rows, places = toy.columns(text), [VOCAB.index(character) for character in text], np.arange(len(text))
    terms, late = columns[places, rows], columns[places + 1, rows]
    recent = [toy.next_log_probs(text[max(0, place - 1) : place])[row] for place, row in enumerate(rows)]
    twice = np.exp(columns) - np.logaddexp.reduce(np.exp(columns), 1, keepdims=True)
    return {
        RIGHT: terms.sum(),
        "Off by one: character i is scored by column i of predict_all, not i + 1.": late.sum(),
        "Off by one: character i is scored by column i of predict_all, not i - 1.": columns[places - 1, rows].sum(),
        Slip("This is the mean over the characters. The log-likelihood is their sum.", 0.25): terms.sum()
        / max(1, len(text)),
        Slip("The sign is wrong: a log-likelihood is never above 0.", 0.4): -terms.sum(),
        FIRST_LEFT_OUT: terms[1:].sum(),
        Slip("The last character is left out.", 0.25): terms[:-1].sum(),
        Slip("This is a probability. Return its logarithm.", 0.25): np.exp(terms.sum()),
        Slip("The logarithm is to the base 2. Use the natural one, as the model does.", 0.5): terms.sum() / np.log(2),
        "This adds up probabilities. Add their logarithms.": np.exp(terms).sum(),
        "This is the logarithm of a sum of probabilities. Add their logarithms.": np.logaddexp.reduce(terms),
        "This multiplies the log-probabilities. Add them.": terms.prod(),
        "Only the last character is counted: each term replaces the sum, and is not added.": terms[-1:].sum(),
        "Only the first character is counted: the loop ends too early.": terms[:1].sum(),
        "Only the last character was given to the model. It needs the whole text before.": sum(recent),
        "Every character is scored by the first column, as if nothing came before it.": columns[0, rows].sum(),
        "Every character is scored by the last column, which is for what follows the text.": columns[-1, rows].sum(),
        "The likeliest character of each column is scored, not the text's own.": columns[:-1].max(1).sum(),
        "A softmax is applied to probabilities. The model's columns are ready to use.": twice[places, rows].sum(),
        "The columns are normalised again, over time. They are ready to use.": (
            (columns - np.logaddexp.reduce(columns, 0))[places, rows].sum()
        ),
        "Every character's probability is that of the text so far, so early ones count many times.": np.cumsum(
            terms
        ).sum(),
    }


def ask(student: Student, text: str) -> tuple[float, Toy]:
    toy = Toy(seed=int(student.rng.integers(2**31)))  # a new model each time, so an answer can't be remembered
    return log_likelihood(student, toy, text), toy


@once
def variant(student: Student) -> str | None:
    """Which of `variants` the student wrote, if any."""
    answers = [(*ask(student, text), text) for text in ("abc", "zebra")]
    fits = [
        [name for name, value in variants(toy, text).items() if abs(answer - value) <= 1e-4 * abs(value)]
        for answer, toy, text in answers
    ]
    return next((name for name in fits[0] if name in fits[1]), None)


def expect_as_usual(student: Student, text: str) -> None:
    """The answer is right, or is wrong only in the way that it always is."""
    usual = variant(student) or RIGHT
    answer, toy = ask(student, text)
    right = toy.log_likelihood(text)
    if close(answer, variants(toy, text)[usual]):
        return
    mistakes = {
        "Scoring stops at a period. Every character of the text counts.": toy.log_likelihood(
            text[: text.find(".") + 1] or text
        ),
        "Spaces are stripped from the text. Every character counts.": toy.log_likelihood(text.strip()),
        "Spaces are left out. Every character counts.": toy.log_likelihood(text.replace(" ", "")),
        "Periods are left out. Every character counts.": toy.log_likelihood(text.replace(".", "")),
        "A product of probabilities soon rounds to 0. Add up log-probabilities.": -np.inf,
    }
    if len(text) > 50:
        sums = np.cumsum(toy.columns(text)[range(len(text)), [VOCAB.index(character) for character in text]])
        mistakes["Only the start of a long text is scored. Don't cut it."] = sums[np.abs(sums - answer).argmin()]
    if usual == RIGHT and variant(student) is None and text:
        expect(False, f"{student.asked} gave {answer:.6g}, expected {right:.6g}")
    expect_close(answer, right, student.asked, mistakes=mistakes)


@likelihood.check(points=4)
def sums_over_characters(student: Student) -> None:
    """It is the sum of each character's log-probability, given those before it"""
    usual = variant(student)
    for text in ("ab", "abc", "aaaa", "zebra"):
        answer, toy = ask(student, text)
        cause = usual or ""
        if text == "aaaa" and close(answer, toy.log_likelihood("a") * 4):
            cause = "A character that comes twice is scored at its first place both times."
        expect_close(answer, toy.log_likelihood(text), student.asked, cause=cause, keeps=0.4 * (usual == RIGHT))


@likelihood.check(points=3)
def uses_the_model(student: Student) -> None:
    """It scores the text by the model's predictions"""
    for _ in range(10 if variant(student) is None else 0):
        toy, own = Toy(seed=int(student.rng.integers(2**31)), certain=True), ""
        for _ in range(6):
            own += toy.says(own)
        other = "".join(VOCAB[(VOCAB.index(character) + 1) % 26] for character in own)
        likelier, less = (log_likelihood(student, toy, text) for text in (own, other))
        message = (
            f"for a model that only says {own!r}, that text scores {likelier:.4g}, and {other!r} scores {less:.4g}"
        )
        expect(likelier > less, message, "Pick each character's own row and column from model.predict_all(some_text).")


@likelihood.check(points=1, backed_by=[uses_the_model])
def empty_text(student: Student) -> None:
    """The empty text has a log-likelihood of 0, and one character has its own"""
    for text in ("", "a"):
        expect_as_usual(student, text)


@likelihood.check(points=1, backed_by=[uses_the_model])
def spaces_and_periods(student: Student) -> None:
    """Spaces and periods count like any other character"""
    for text in ("a.", " a ", "so. be  it..", VOCAB):
        expect_as_usual(student, text)


@likelihood.check(points=1, backed_by=[uses_the_model])
def long_text(student: Student) -> None:
    """A long text is scored whole"""
    for length in (60, 101, 400):
        expect_as_usual(student, "".join(student.rng.choice(list(VOCAB[:26]), length)))
