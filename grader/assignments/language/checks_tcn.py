"""Checks of the TCN: a fresh one with random parameters, in eval mode, and then the trained one."""

import numpy as np
from numpy.typing import NDArray

from ...checking import Array, Maybe, Student, close, expect, expect_close, hinting, log_softmax
from ...checking.next_character import mean_nll
from .data import read_windows
from .rubric import tcn, training
from .toys import VOCAB

Floats = NDArray[np.float32]
SHAPE_HINT = "The output has a column for the first character and one after each input: L + 1 in all."
EMPTY_HINT = "The empty text has one column, the first character's. A convolution can't take an input of length 0."


def one_hot(rows: NDArray[np.int64]) -> Floats:
    """(B, L) to (B, 28, L)"""
    return np.ascontiguousarray(np.eye(len(VOCAB), dtype=np.float32)[rows].swapaxes(1, 2))


def random_rows(student: Student, batch: int, length: int) -> NDArray[np.int64]:
    return student.rng.integers(len(VOCAB), size=(batch, length))


def text_of(rows: NDArray[np.int64]) -> str:
    return "".join(VOCAB[row] for row in rows[0])


def forward(student: Student, x: Floats, finite: bool = True) -> Floats:
    batch, _, length = x.shape
    with hinting(SHAPE_HINT if length else EMPTY_HINT):
        shape = Array(batch, len(VOCAB), length + 1, finite=finite)
        return student.call("forward", f"TCN()(x), for x of shape {x.shape},", shape, x=x)


def predict_all(student: Student, text: str) -> Floats:
    with hinting(SHAPE_HINT if text else EMPTY_HINT):
        return student.call("predict_all", f"TCN().predict_all({text!r})", Array(len(VOCAB), len(text) + 1), text=text)


def noise(outputs: Floats) -> float:
    """What rounding may change. It grows with the size of the numbers."""
    return 1e-3 * max(1.0, float(np.abs(outputs).max()) / 10)


@tcn.check(points=2)
def forward_shape(student: Student) -> None:
    """forward takes one-hot text (B, 28, L) to (B, 28, L + 1)"""
    for batch, length in ((2, 5), (1, 1), (3, 2), (1, 28), (2, 300)):
        forward(student, one_hot(random_rows(student, batch, length)))


@tcn.check(points=1, needs=[forward_shape])
def repeatable(student: Student) -> None:
    """In eval mode, the same input gives the same output"""
    x = one_hot(random_rows(student, 2, 12))
    first, second = forward(student, x), forward(student, x)
    hint = "Something is random or remembered in eval mode. F.dropout needs training=self.training."
    expect_close(second, first, "a second call of TCN()(x) with the same x", 1e-5, hint)


@tcn.check(points=3, needs=[repeatable])
def log_probabilities(student: Student) -> None:
    """predict_all gives forward's output as log-probabilities, (28, n + 1)"""
    for length in (3, 1, 27):
        rows = random_rows(student, 1, length)
        log_probs, what = predict_all(student, text_of(rows)), f"TCN().predict_all({text_of(rows)!r})"
        if close(np.exp(log_probs).sum(1), np.ones(len(VOCAB)), 1e-3):
            hint = "It is normalised over time. Each column must be a distribution over the 28 characters."
        elif close(log_probs.sum(0), np.ones(length + 1), 1e-3):
            hint = "These are probabilities. Return their logarithms."
        else:
            hint = "Some or all columns are logits. Apply log_softmax over the characters, in the first column too."
        expect_close(np.exp(log_probs).sum(0), np.ones(length + 1), f"{what}.exp().sum(0)", 1e-3, hint)
        expected = log_softmax(forward(student, one_hot(rows))[0], 0)
        hint = "predict_all must be log_softmax of forward, which gives logits or log-probabilities: no other softmax."
        expect_close(log_probs, expected, what, noise(expected), hint)


@tcn.check(points=2, needs=[repeatable])
def empty_text(student: Student) -> None:
    """The empty text gives the first character's distribution"""
    first = forward(student, one_hot(random_rows(student, 2, 3)))[:, :, :1]
    what, hint = "the output for L = 0", "It must equal column 0 for any other text."
    empty = forward(student, one_hot(random_rows(student, 2, 0)))
    expect_close(log_softmax(empty, 1), log_softmax(first, 1), what, noise(first), hint)
    column = predict_all(student, "")
    expect_close(column, predict_all(student, "abc")[:, :1], "TCN().predict_all('')", noise(first), hint)


@tcn.check(points=4, needs=[repeatable])
def causal(student: Student) -> None:
    """Column i depends only on the characters before i"""
    hint = "The network sees the future. Pad on the left only, shift the output by one, and don't normalise over time."
    for length, places in ((1, [0]), (3, [2, 1]), (40, [39, 20, 5]), (270, [260])):
        rows = random_rows(student, 1, length)
        before = forward(student, one_hot(rows))
        for place in places:
            changed = rows.copy()
            changed[:, place:] = (changed[:, place:] + 1) % len(VOCAB)
            after = forward(student, one_hot(changed))[..., : place + 1]
            what = f"after changing characters {place} onwards of {length}, TCN()(x)"
            expect_close(after, before[..., : place + 1], what, noise(before) / 10, hint)


@tcn.check(points=2, needs=[repeatable])
def sees_the_past(student: Student) -> None:
    """Input i reaches columns i + 1 and i + 2, and none before"""
    for place in (0, 1, 9, 18):
        x = one_hot(random_rows(student, 1, 20))
        x[:, :, place] = np.nan
        reached = np.isnan(forward(student, x, finite=False)[0]).any(0)
        message = f"a NaN at input {place} of 20 reached columns {np.flatnonzero(reached).tolist()}"
        expect(
            not reached[: place + 1].any(), message, "The network sees the future, or the character that it predicts."
        )
        hint = (
            "A prediction must use the two characters before it: shift by one, not more, with a kernel of 2 or more "
            "and a first dilation of 1. Multiply the one-hot input; don't take its argmax."
        )
        expect(reached[place + 1 : place + 3].all(), f"{message}, not both {place + 1} and {place + 2}", hint)


@tcn.check(points=2, needs=[repeatable])
def prefixes_agree(student: Student) -> None:
    """predict_next(text[:i]) is column i of predict_all(text)"""
    text = text_of(random_rows(student, 1, 70))
    whole = predict_all(student, text)
    hint = "A column changes with what follows it: is it normalised over time, or does padding depend on the length?"
    for length in (1, 2, 3, 8, 33, 70):
        what = f"TCN().predict_next({text[:length]!r})"
        column = student.call("predict_next", what, Array(len(VOCAB)), text=text[:length])
        expect_close(column, whole[:, length], what, noise(whole), hint)


@tcn.check(points=2, needs=[repeatable])
def rows_are_independent(student: Student) -> None:
    """A text's output doesn't depend on the rest of its batch"""
    x = one_hot(random_rows(student, 3, 9))
    together = forward(student, x)
    hint = "One row of the batch leaks into another. Look at each reshape, and at statistics taken over the batch."
    for row in range(3):
        alone = forward(student, x[row : row + 1])[0]
        expect_close(together[row], alone, f"row {row} in a batch of 3, against that row alone,", noise(alone), hint)


@tcn.check(points=1, needs=[forward_shape])
def first_character_is_learned(student: Student) -> None:
    """The first character's distribution is a parameter of the model"""
    x = one_hot(random_rows(student, 2, 3))
    expect(
        student.call("first_character_gradient", "the gradient of TCN()(x)[0, 0, 0]", float, x=x) > 0,
        "column 0 depends on none of TCN().parameters(), so training can't change it",
        "Keep the first character's scores in a torch.nn.Parameter that __init__ makes.",
    )


@tcn.check(points=1, needs=[repeatable])
def dilated_and_nonlinear(student: Student) -> None:
    """The blocks are dilated, and have a nonlinearity"""
    reach = student.call("block_reach", "CausalConv1dBlock(16, 16, 3, dilation=16)", Maybe(int), dilation=16)
    message = f"the output of CausalConv1dBlock(16, 16, 3, dilation=16) looks back {reach} steps, expected 16 or more"
    expect(reach is None or reach >= 16, message, "The dilation is ignored. Pass it to the convolution.")
    a, b = one_hot(random_rows(student, 2, 30))
    scores = forward(student, np.stack([a, b, (a + b) / 2]))
    scores = scores - scores.mean(1, keepdims=True)  # takes away what a log_softmax added
    bend = np.abs(scores[0] + scores[1] - 2 * scores[2]).max()
    expect(
        bend > 1e-4 * np.abs(scores[0] - scores[1]).max() + 2e-6 * np.abs(scores).max(),
        "the output for the mean of two inputs is the mean of their outputs, so the network is linear",
        "Put a nonlinearity, such as ReLU, after each block's convolution.",
    )


@training.check(points=40)
def validation_nll(student: Student) -> float:
    """The trained model predicts the validation text"""
    corpus = read_windows(student.data / "valid.txt")
    return student.ramp(
        "nll", mean_nll(student, "trained_predict_all", "load_model().predict_all(text)", corpus, VOCAB)
    )
