"""Checks of predict, against the student's own forward, and of top_predictions, on a model with known probabilities."""

from contextlib import suppress
from typing import Any

import numpy as np

from ...checking import Failure, Slip, Student, close, expect, expect_close, explaining, likely, log_softmax, once
from ...checking.allowances import passes
from ...probing import Floats
from ...probing.values import Mismatch, conform, describe
from . import probes
from .checks_models import CNN, RECURRENT
from .probes import CLASSES, Options
from .rubric import inference

NAMES = ["Novak", "Kraus", "Sousa"]  # of one length, so that a fault with padding costs nothing here
# A row for the name of each length, from 1.
TOY = np.array([[0.05, 0.3, 0.1, 0.4, 0.15], [0.6, 0.02, 0.25, 0.05, 0.08], [0.11, 0.2, 0.06, 0.13, 0.5]])


def endings(logits: Floats) -> dict[str, Floats]:
    """What predict may make of forward's scores. The first is right."""
    right = np.log(logits) if close(logits.sum(-1), np.ones(len(logits))) and logits.min() >= 0 else log_softmax(logits)
    return {
        "": right,
        Slip("These are logits. Apply log_softmax.", 0.3): logits,
        Slip("These are probabilities. Return their logarithms.", 0.4): np.exp(right),
        Slip("That is softmax twice. log_softmax takes the logits.", 0.4): log_softmax(np.exp(right)),
        Slip("It is normalised over the batch. Each row must be a distribution.", 0.4): log_softmax(logits, 0),
    }


def runs(student: Student, options: Options, names: list[str]) -> bool:
    """Whether the student's encoding and forward can take the names. If not, their own parts charge for it."""
    with suppress(Failure):
        return probes.own_logits(student, options, names).shape == (len(names), len(CLASSES))
    return False


@once
def sound(student: Student) -> Options:
    return next((options for options in RECURRENT[:3] + CNN[:1] if runs(student, options, NAMES)), RECURRENT[0])


def expect_own_scores(student: Student, options: Options, names: list[str], advice: str, cause: str = "") -> None:
    """predict agrees with forward, whichever ending it has, on names that forward scores alike together and alone."""
    if runs(student, options, names):
        distinct, rows = np.unique(names, return_inverse=True)
        logits = probes.own_logits(student, options, names)
        alone = runs(student, options, names[:1]) and probes.own_logits(student, options, distinct.tolist(), True)[rows]
        got, wanted = probes.predict(student, options, names), endings(logits)
        if (alone is False or close(alone, logits)) and not any(close(got, each) for each in wanted.values()):
            if any(close(np.sort(got, None), np.sort(each, None)) for each in wanted.values()):
                cause = Slip("The rows are not in the order of the names: row i belongs to names[i].", 0.4)
            expect_close(got, wanted[""], student.asked, advice=advice, cause=cause)


@inference.check(points=2.5)
def log_probabilities(student: Student) -> None:
    """predict gives forward's scores as log-probabilities, a row for each name"""
    options, alone = sound(student), {}
    with suppress(Failure):
        alone = endings(probes.own_logits(student, options, NAMES, singly=True))
    logits, got = probes.own_logits(student, options, NAMES), probes.predict(student, options, NAMES)
    expect(logits.ndim == 2, f"{student.asked} can't be judged: forward gave shape {logits.shape}")
    wanted = endings(logits)
    if not (alone and close(got, alone[""])) and not close(got, log_softmax(logits)):
        advice, cause = "Row i is log_softmax of forward's scores for names[i].", likely(got, alone)
        expect_close(got, wanted[""], student.asked, 1e-4, advice, wanted, cause=cause)
    expect_own_scores(student, options, ["Novak", "Li", "Murphy"], "Encode all the names with str_to_tensor.")


@inference.check(points=1, backed_by=[log_probabilities])
def names_as_written(student: Student) -> None:
    """predict takes names with accents, or with no Latin letters"""
    cause = "The names do not all go through unicode_to_ascii. One that becomes empty still has its row."
    with explaining(causes={"KeyError|substring not found|is not in list": cause}):
        for names in (["Dvořák", "Nguyễn"], ["Day-Lewis", "Mac-Neill"], ["이즈비키", "Иван"]):
            expect_own_scores(student, sound(student), names, "Pass each name through unicode_to_ascii.")


@inference.check(points=1, backed_by=[log_probabilities])
def uses_input_length(student: Student) -> None:
    """predict cuts and pads names to the model's input_length"""
    cause = "The names are not cut and padded to self.input_length as str_to_tensor does it."
    for options in (sound(student) | {"input_length": 4}, CNN[0] | {"input_length": 12}):
        expect_own_scores(student, options, ["Kowalski", "Virtanen"], "Pass input_length on.", cause)


@inference.check(points=0.5, backed_by=[log_probabilities])
def any_names_and_device(student: Student) -> None:
    """predict takes one name or a thousand, of any lengths, and runs on a GPU"""
    mixed = ["Murphy", "O", "Featherstonehaugh of the Mac an Bhaird", "Abe"]
    for names in (["Li"], mixed, [NAMES[index] for index in student.rng.integers(3, size=1100)]):
        expect_own_scores(student, sound(student), names, "Row i belongs to names[i], however many there are.")
    if passes(probes.forward_on_gpu, student, sound(student)):  # if not, the models part charges for it
        probes.predict_on_gpu(student, sound(student))


def guesses(student: Student, table: Floats, names: list[str], **options: Any) -> list[list[tuple[int, float]]]:
    """For each name, its pairs (column, probability), in whichever order and form each pair has its two."""
    classes = CLASSES[: table.shape[1]]
    result = probes.top_predictions(student, classes, table / table.sum(1, keepdims=True), names, **options)
    rows = result if isinstance(result, list) else []
    advice = "Give each name a list of k pairs (class, probability)."
    expect(len(rows) == len(names), f"{student.asked} gave {describe(result)}, expected {len(names)} lists", advice)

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


@inference.check(points=2)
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


@inference.check(points=1.5)
def top_probabilities(student: Student) -> None:
    """top_predictions gives each class with its probability among all the classes"""
    for row, pairs in zip(TOY, guesses(student, TOY, ["O", "Li", "Abe"]), strict=True):
        expect(pairs, f"{student.asked} gave a name no classes")
        columns, got = map(list, zip(*pairs, strict=True))
        mistakes = {
            "These are log-probabilities. Take their exponential.": np.log(row[columns]),
            "These are logits. Use the probabilities of model.predict.": np.log(row[columns]) + 1.5,
            "That is softmax twice: it was applied to probabilities.": np.exp(log_softmax(row))[columns],
            "The probabilities sum to 1 over all the classes, not over the best k.": row[columns] / row[columns].sum(),
            "The softmax runs over the names, not over the classes.": (row / TOY.sum(0))[columns],
            Slip("These are percentages. Give numbers from 0 to 1.", 0.4): 100 * row[columns],
        }
        expect_close(got, row[columns], f"{student.asked}, for its classes {columns},", 1e-3, mistakes=mistakes)


@inference.check(points=0.75, backed_by=[top_three, top_probabilities])
def any_k(student: Student) -> None:
    """top_predictions gives k classes, or all of them if there are fewer"""
    wide = student.rng.uniform(0.1, 1, (3, len(CLASSES)))
    for table, k in ((TOY, 1), (TOY, 2), (wide, 3), (wide, 12), (TOY, 5), (TOY, 9), (TOY[:, :2], 3)):
        wanted = min(k, table.shape[1])
        for pairs in guesses(student, table, ["O", "Abe"] * (150 if table is wide else 1), k=k):
            message = f"{student.asked} gave a name {len(pairs)} classes, expected {wanted}"
            expect(len(pairs) == wanted, message, cause="`k` is ignored, capped or miscounted.")


@inference.check(points=0.75, backed_by=[top_three, top_probabilities])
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
