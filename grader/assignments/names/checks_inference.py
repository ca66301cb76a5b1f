"""Checks of predict, on an untrained model, and of top_predictions, on a model with known probabilities."""

import reprlib

import numpy as np

from ...checking import Array, Student, close, expect, expect_close, hinting, keywords, log_softmax
from .checks_models import CLASSES, Options, constructor, scores, small
from .grids import Floats
from .rubric import inference

# A row for the name of each length, from 1. The classes are not in alphabetical order.
TOY_CLASSES = ["Irish", "Czech", "Korean", "Dutch", "Greek"]
TOY = np.array([[0.05, 0.3, 0.1, 0.4, 0.15], [0.6, 0.02, 0.25, 0.05, 0.08], [0.11, 0.2, 0.06, 0.13, 0.5]])


def predict(student: Student, options: Options, names: list[str]) -> tuple[str, Floats]:
    what = f"{constructor(options)}.predict({reprlib.repr(names)})"
    return what, student.call("predict", what, Array(len(names), len(CLASSES)), options=options, names=names)


@inference.check(points=3)
def log_probabilities(student: Student) -> None:
    """predict gives forward's scores as log-probabilities, a row for each name"""
    options = small("rnn")
    for grid in (["Novak$"], ["Novak$_", "Li$____", "Murphy$"], ["Murphy$", "O$_____", "Abe$___", "O$_____"]):
        what, result = predict(student, options, [row.rstrip("$_") for row in grid])
        logits = scores(student, options, grid)
        expected = log_softmax(logits)
        mistakes = {
            "These are logits. Apply log_softmax.": logits,
            "These are probabilities. Return their logarithms.": np.exp(expected),
            "That is softmax twice. log_softmax takes the logits.": log_softmax(np.exp(expected)),
            "It is normalised over the batch. Each row must be a distribution.": log_softmax(logits.T).T,
        }
        hint = "Row i is log_softmax of forward's scores for names[i]."
        expect_close(result, expected, what, hint=hint, mistakes=mistakes)
    names = ["Novak", "Kraus", "Sousa"]  # of one length, so that a fault with padding costs nothing here
    many = student.rng.integers(3, size=1100)
    what, result = predict(student, options, [names[index] for index in many])
    expect_close(result, predict(student, options, names)[1][many], what, hint="Keep the order of a long list too.")


@inference.check(points=1, needs=[log_probabilities])
def names_as_written(student: Student) -> None:
    """predict takes names with accents, or with no Latin letters"""
    hint = "Pass each name through unicode_to_ascii. One that becomes empty still has its row."
    for written, plain in (["Dvořák", "Day-Lewis"], ["Dvorak", "DayLewis"]), (["이즈비키"], [""]):
        with hinting(hint):
            what, result = predict(student, small("rnn"), written)
            expect_close(result, predict(student, small("rnn"), plain)[1], f"{what}, against {plain},")


@inference.check(points=1, needs=[log_probabilities])
def uses_input_length(student: Student) -> None:
    """predict cuts names to the model's input_length"""
    what, (name, late, early) = predict(student, small("rnn", input_length=4), ["Kowalski", "Kowaxxxx", "Koxalski"])
    expect_close(late, name, f"row 1 of {what}, against row 0,", hint="input_length is ignored: pass it on.")
    hint = "A name that is cut has no $ to look for. Read the state at its last position that is not padding."
    expect(not close(early, name, 1e-6), f"{what} gives rows 0 and 2 the same scores", hint)


def expect_top(student: Student, names: list[str], classes: int = 5, **options: int) -> None:
    table = TOY[:, :classes] / TOY[:, :classes].sum(1, keepdims=True)
    what, k = f"top_predictions(a model of {classes} classes, {names}{keywords(options)})", options.get("k", 3)
    arguments = {"classes": TOY_CLASSES[:classes], "log_probs": np.log(table).astype(np.float32), "names": names}
    with hinting("Give each name a list of k pairs (class, probability), or of as many as there are classes."):
        result = student.call("top_predictions", what, [[(str, float)]], **arguments, options=options)
        expect(len(result) == len(names), f"{what} gave {len(result)} lists, expected {len(names)}")
        for name, pairs in zip(names, result, strict=True):
            row = table[len(name) - 1]
            best = [index for index in np.argsort(-row) if (row > row[index]).sum() < k]
            expect(len(pairs) == len(best), f"{what} gave {name!r} {len(pairs)} classes, expected {len(best)}")
            given, expected = [label for label, _ in pairs], [TOY_CLASSES[index] for index in best]
            hint = "Take the highest scores in the name's own row, the likeliest first, and name them by model.classes."
            expect(given == expected, f"{what} gave {name!r} {given}, expected {expected}", hint)
            mistakes = {
                "These are log-probabilities. Take their exponential.": np.log(row[best]),
                "That is softmax twice: it was applied to probabilities.": np.exp(log_softmax(row))[best],
                "The probabilities sum to 1 over all the classes, not over the best k.": row[best] / row[best].sum(),
                "These are percentages. Give numbers from 0 to 1.": 100 * row[best],
            }
            probabilities = [probability for _, probability in pairs]
            expect_close(probabilities, row[best], f"{what}, for {name!r},", 1e-3, mistakes=mistakes)


@inference.check(points=4)
def top_three(student: Student) -> None:
    """top_predictions gives each name's three likeliest classes, with their probabilities"""
    for names in (["Li"], ["Abe", "O"], ["Li", "Abe", "O", "Li"]):
        expect_top(student, names)


@inference.check(points=1, needs=[top_three])
def any_k(student: Student) -> None:
    """top_predictions gives k classes, or all of them if there are fewer"""
    for k in (1, 2, 5, 9):
        expect_top(student, ["O", "Abe"], k=k)
    expect_top(student, ["Li"], classes=2)
