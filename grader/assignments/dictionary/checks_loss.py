"""Checks of cosine_loss, and of train_step on a model of the grader's own."""

import numpy as np

from ...checking import Array, Maybe, Student, expect, expect_close, hinting
from .oracles import Floats, cosine_distance, unit
from .rubric import loss


def rows(student: Student, count: int, width: int) -> Floats:
    """Vectors with lengths from 0.2 to 30."""
    lengths = np.exp(student.rng.uniform(np.log(0.2), np.log(30), (count, 1)))
    return (unit(student.rng.normal(size=(count, width))) * lengths).astype(np.float32)


def compare(student: Student, predicted: Floats, targets: Floats, note: str = "", hint: str = "") -> None:
    what = f"cosine_loss(predicted, targets), for shape {predicted.shape}{note},"
    with hinting(hint):
        value = student.call("loss", what, float, predicted=predicted, targets=targets)
    expected = cosine_distance(predicted, targets)[0]
    mistakes = {
        "This is the similarity. The distance is 1 minus it.": 1 - expected,
        "This is minus the similarity. The distance is 1 minus it.": expected - 1,
        "This is the sum over the batch. Take the mean.": expected * len(predicted),
        "This is the dot product. Divide by the length of both vectors.": 1 - np.mean(np.sum(predicted * targets, 1)),
        "The targets are not of unit length either.": 1 - np.mean(np.sum(unit(predicted) * targets, 1)),
        "The cosines are taken down the columns. Each row is one vector.": cosine_distance(predicted.T, targets.T)[0],
    }
    expect_close(value, expected, what, hint=hint, mistakes=mistakes)


@loss.check(points=3)
def mean_distance(student: Student) -> None:
    """cosine_loss is the mean of 1 - cos"""
    for count, width in ((2, 3), (1, 4), (5, 5), (3, 1), (300, 50)):
        compare(student, rows(student, count, width), rows(student, count, width))
    same = rows(student, 3, 4)
    compare(student, 2 * same, same, " and rows that point the same way")
    compare(student, -same, same, " and opposite rows")


@loss.check(points=1, needs=[mean_distance])
def zero_rows(student: Student) -> None:
    """A row of zeros has a cosine of 0"""
    predicted, targets = rows(student, 3, 4), rows(student, 3, 4)
    predicted[0] = targets[2] = 0
    compare(student, predicted, targets, " with a row of zeros in each", "Keep the length that you divide by above 0.")


@loss.check(points=2, needs=[mean_distance])
def loss_gradient(student: Student) -> None:
    """cosine_loss has the right gradient"""
    predicted, targets = rows(student, 4, 5), rows(student, 4, 5)
    what, hint = (
        "the gradient of cosine_loss for predicted",
        "The graph is cut. Look for item, detach, .data and numpy.",
    )
    gradient = student.call("loss_gradient", what, Maybe(Array(4, 5)), predicted=predicted, targets=targets)
    expect(gradient is not None, "cosine_loss gives no gradient to predicted", hint)
    expect_close(gradient, cosine_distance(predicted, targets)[1], what, hint=hint)


@loss.check(points=4, needs=[loss_gradient])
def one_step(student: Student) -> None:
    """train_step takes one step on its own batch, and returns the loss"""
    rng, rate = student.rng, 8.0
    inputs = (4 * unit(rng.normal(size=(6, 4)))).astype(
        np.float32
    )  # long, so that no clipping would touch the gradient
    targets = rows(student, 9, 4)
    batches = [[rng.integers(6, size=(n, 3)), rng.integers(1, 4, n), rng.integers(9, size=n)] for n in (3, 1, 5)]
    returns = {"steps": [(float, Array(6, 4))], "head_vectors": Array(9, 4)}
    arguments = {"inputs": inputs, "head_vectors": targets, "batches": batches, "rate": rate}
    done = student.call("train_steps", "train_step(model, optimizer, tokens, lengths, heads)", returns, **arguments)
    expect(len(done["steps"]) == len(batches), "train_step did not finish")
    weights, total = inputs.astype(float), np.zeros(inputs.shape)
    for number, ((tokens, lengths, heads), (value, after)) in enumerate(zip(batches, done["steps"], strict=True), 1):
        last, gradient = tokens[np.arange(len(tokens)), lengths - 1], np.zeros(inputs.shape)
        expected, by_row = cosine_distance(weights[last], targets[heads])
        np.add.at(gradient, last, by_row)
        total += gradient
        hint = "Return the mean cosine_loss against the rows `heads` of head_vectors, as it was before the step."
        expect_close(value, expected, f"call {number} of train_step", hint=hint)
        mistakes = {
            "Nothing was learned. Call backward, then step, and clear the gradients outside those two.": weights,
            "The gradients of earlier batches are still there. Clear them with zero_grad.": weights - rate * total,
        }
        weights = weights - rate * gradient
        what = f"after call {number} of train_step with SGD, the model's parameter"
        expect_close(after, weights, what, hint="Take one step of the optimizer that you are given.", mistakes=mistakes)
    expect_close(
        done["head_vectors"], targets, "after train_step, head_vectors", hint="The head vectors must stay fixed."
    )
