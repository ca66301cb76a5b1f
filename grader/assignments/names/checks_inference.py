"""Checks of top_predictions, on a model with known probabilities."""

from contextlib import suppress
from typing import Any

import numpy as np

from ...checking import Failure, Slip, Student, close, expect, expect_close, likely, log_softmax
from ...checking.allowances import passes
from ...probing import Floats
from ...probing.values import Mismatch, conform, describe
from . import probes
from .probes import CLASSES
from .rubric import inference

# A row for the name of each length, from 1.
TOY = np.array([[0.05, 0.3, 0.1, 0.4, 0.15], [0.6, 0.02, 0.25, 0.05, 0.08], [0.11, 0.2, 0.06, 0.13, 0.5]])
SURE = np.array([[1e-20, 1e-12, 1, 1e-15, 1e-9], [1e-5, 1e-7, 1e-6, 1, 1e-8], [0.1, 0.3, 0.3, 0.1, 0.2]])


def guesses(student: Student, table: Floats, names: list[str], **options: Any) -> list[list[tuple[int, float]]]:
    """For each name, its pairs (column, probability), in whichever order and form each pair has its two."""
    classes = CLASSES[: table.shape[1]]
    result = probes.top_predictions(student, classes, table / table.sum(1, keepdims=True), names, **options)
    rows = result if isinstance(result, list) else []
    advice = "Give each name a list of k pairs (class, probability)."
    given = f"{len(rows)} lists" if rows else describe(result)
    cause = "Some names get no answer." * (0 < len(rows) < len(names) and len(names) > 100)
    expect(len(rows) == len(names), f"{student.asked} gave {given}, expected {len(names)} lists", advice, cause=cause)

    def pair(given: Any) -> tuple[int, float]:
        for label, value in (given, given[::-1]) if isinstance(given, list | tuple) and len(given) == 2 else ():
            with suppress(Mismatch, ValueError):
                column = (
                    classes.index(label) if isinstance(label, str) else range(len(classes)).index(conform(label, int))
                )
                return column, conform(value, float)
        raise Failure(f"{student.asked} gave {describe(given)}, expected a class and its probability", advice)

    return [
        list(map(pair, row.items() if isinstance(row, dict) else row if isinstance(row, list) else [row]))
        for row in rows
    ]


@inference.check(points=2.75)
def top_three(student: Student) -> None:
    """top_predictions gives each name's three likeliest classes, the likeliest first"""
    names = ["Li", "Abe", "O", "Li"]
    for name, pairs in zip(names, guesses(student, TOY, names), strict=True):
        got, order = [column for column, _ in pairs], np.argsort(-TOY[len(name) - 1]).tolist()
        mistakes = {
            Slip("The best classes are in the wrong order. Put the likeliest first.", 0.5): order[2::-1],
            Slip("The best classes are not sorted. Put the likeliest first.", 0.5): sorted(order[:3]),
            "These are the least likely classes. Put the likeliest first.": order[:1:-1],
            "The classes are not ranked. Put the likeliest first.": [0, 1, 2],
            "Every name gets the classes of the first name.": np.argsort(-TOY[1])[:3],
        }
        message = f"{student.asked} gave {name!r} the classes {got} of model.classes, expected {order[:3]}"
        expect(got and got == order[: len(got)], message, cause=likely(got, mistakes))


@inference.check(points=2.25)
def top_probabilities(student: Student) -> None:
    """top_predictions gives each class with its probability among all the classes"""
    for row, pairs in zip(TOY, guesses(student, TOY, ["O", "Li", "Abe"]), strict=True):
        expect(pairs, f"{student.asked} gave a name no classes")
        columns, got = map(list, zip(*pairs, strict=True))
        mistakes = {
            Slip("These are log-probabilities. Take their exponential.", 0.05): np.log(row[columns]),
            Slip("These are logits. Use the probabilities of model.predict.", 0.05): np.log(row[columns]) + 1.5,
            Slip("That is softmax twice: it was applied to probabilities.", 0.05): np.exp(log_softmax(row))[columns],
            Slip("The probabilities sum to 1 over all the classes, not over the best k.", 0.05): row[columns]
            / row[columns].sum(),
            Slip("The softmax runs over the names, not over the classes.", 0.05): (row / TOY.sum(0))[columns],
            Slip("These are percentages. Give numbers from 0 to 1.", 0.4): 100 * row[columns],
        }
        expect_close(got, row[columns], f"{student.asked}, for its classes {columns},", 1e-3, mistakes=mistakes)


@inference.check(points=1.75, backed_by=[top_three, top_probabilities])
def any_k(student: Student) -> None:
    """top_predictions gives k classes, or all of them if there are fewer"""
    repeats = "A class is given twice. If there are fewer than k, give each once."
    miscounted = "`k` is ignored, capped or miscounted."
    wide = student.rng.uniform(0.1, 1, (3, len(CLASSES)))
    for table, k in ((TOY, 1), (TOY, 2), (wide, 3), (wide, 12), (wide, 18), (TOY, 5), (TOY, 9), (TOY[:, :2], 3)):
        wanted = min(k, table.shape[1])
        for pairs in guesses(student, table, ["O", "Abe"], k=k):
            message = f"{student.asked} gave a name {len(pairs)} classes, expected {wanted}"
            expect(len(pairs) == wanted, message, cause=repeats if len(dict(pairs)) < len(pairs) else miscounted)


@inference.check(points=1.75, backed_by=[top_three, top_probabilities])
def many_names_and_sure_models(student: Student) -> None:
    """top_predictions takes a thousand names, and probabilities that are tiny or equal"""
    few, picks = ["O", "Li", "Abe"], student.rng.integers(3, size=1103)
    usual = guesses(student, TOY, few)
    if passes(top_three.run, student):
        for index, pairs in zip(picks, guesses(student, TOY, [few[index] for index in picks]), strict=True):
            message = f"{student.asked} gave {few[index]!r} {pairs}, but {usual[index]} among three names"
            expect(close(pairs, usual[index]), message, cause="A name's guesses change in a long list of names.")
    if passes(top_three.run, student) and passes(top_probabilities.run, student):
        for row, pairs, before in zip(SURE, guesses(student, SURE, few), usual, strict=True):
            wanted, got = np.sort(row)[::-1][: len(before)], np.array([value for _, value in pairs])
            message = f"{student.asked} gave a name the probabilities {got.tolist()}, expected {wanted.tolist()}"
            cause = "Classes whose probabilities are tiny or equal are dropped or repeated."
            expect(len(dict(pairs)) == len(wanted), message, cause=cause)
            right = np.allclose([got, row[list(dict(pairs))]], wanted, rtol=1e-2, atol=0)
            expect(right, message, "Don't round the probabilities or give them a floor.", keeps=0.3)


@inference.check(points=1.5, backed_by=[top_three, top_probabilities])
def top_form(student: Student) -> None:
    """Each guess is a pair (class, probability), for one name too, and for a model on a GPU"""
    first = probes.top_predictions(student, CLASSES[:5], TOY, ["Li", "O"])
    try:
        conform(first, list[list[tuple[str, float]]])
    except Mismatch as mismatch:
        cause = "A guess is not a pair of the class's name, from model.classes, and then its probability."
        raise Failure(f"{student.asked} gave {mismatch}", cause=cause) from None
    guesses(student, TOY, ["Li"])
    guesses(student, TOY, ["Li", "O"], gpu=True)
