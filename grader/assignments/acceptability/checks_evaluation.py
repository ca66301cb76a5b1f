"""accuracy and validation_loss, on a stand-in model whose probabilities the check chooses."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...checking import Array, Student, expect, expect_close
from .gate import import_gate
from .rubric import evaluation

allowed = import_gate(evaluation)

UNEVEN = ((3, 2), (7, 3), (5, 64), (333, 32))  # sentences, and the size of a batch
BATCH_MEANS = "That is the mean of the batches' means. The last batch is smaller: add up over sentences, divide once."


def measure(student: Student, function: str, probabilities: ArrayLike, labels: ArrayLike, batch_size: int) -> Any:
    given, wanted = np.array(probabilities, np.float32), np.array(labels, np.float32)
    returns = {"value": float, "tracked": bool, "can_learn": bool, "weights": Array(len(given))}
    arguments = {"function": function, "probabilities": given, "labels": wanted, "batch_size": batch_size}
    return student.call("measure", f"{function}(model, loader)", returns, **arguments)


def expect_mean(
    student: Student, function: str, probabilities: ArrayLike, labels: ArrayLike, batch_size: int, each: ArrayLike,
    hint: str,
) -> None:  # fmt: skip
    """`function` must give the mean of `each`, which has a value for each sentence."""
    values = np.array(each, float)
    batches = np.split(values, range(batch_size, len(values), batch_size))
    mistakes = {
        "Return a share from 0 to 1, not a percentage.": 100 * values.mean(),
        "That is the sum: divide by the number of sentences. Or is a (B, 1) compared with a (B,)?": values.sum(),
        BATCH_MEANS: np.mean([batch.mean() for batch in batches]),
        "Divide by the number of sentences, not of batches.": values.sum() / len(batches),
        "The last batch is smaller than batch_size: count its sentences.": values.sum() / len(batches) / batch_size,
    }
    shown = f"probabilities {probabilities!r} with labels {labels!r}" if len(values) < 4 else f"{len(values)} sentences"
    value = measure(student, function, probabilities, labels, batch_size)["value"]
    what = f"{function} for {shown} in batches of {batch_size}"
    expect_close(value, values.mean(), what, hint=hint, mistakes=mistakes if values.any() else None)


def judged(student: Student, count: int) -> tuple[list[float], list[int], list[float]]:
    """Probabilities and labels, and the probability that each gives its own label. The last is right, the first not."""
    of_label = student.rng.choice([0.1, 0.3, 0.45, 0.55, 0.6, 0.8, 0.95], count)
    of_label[0], of_label[-1] = 0.2, 0.9
    labels = student.rng.permutation(count) % 2
    return np.where(labels, of_label, 1 - of_label).round(2).tolist(), labels.tolist(), of_label.tolist()


def expect_no_gradients(student: Student, function: str) -> None:
    probabilities, labels, _ = judged(student, 6)
    seen = measure(student, function, probabilities, labels, 2)
    hint = "Call the model inside `with torch.no_grad():`. Neither eval() nor detach() stops the recording."
    expect(not seen["tracked"], f"{function} records gradients while it calls the model", hint)
    hint = "Switch gradients off for the function only, with a `with` block or a decorator."
    expect(seen["can_learn"], f"after {function}, gradients stay switched off, so training can't go on", hint)
    expect_close(seen["weights"], probabilities, f"after {function}, the model's weights", hint="Leave them alone.")


@evaluation.check(points=4, needs=[allowed])
def share_of_right_labels(student: Student) -> None:
    """accuracy is the share of the sentences that are labelled rightly"""
    hint = "Count the sentences whose prediction equals their label, 0s as well as 1s, in every batch."
    for probability, label, right in ((0.9, 1, 1), (0.9, 0, 0), (0.2, 0, 1), (0.2, 1, 0)):
        expect_mean(student, "accuracy", [probability] * 2, [label] * 2, 2, [right] * 2, hint)
    for count, batch_size in ((1, 1), (3, 3), (5, 1), (12, 4), (600, 4)):
        probabilities, labels, of_label = judged(student, count)
        expect_mean(student, "accuracy", probabilities, labels, batch_size, np.greater(of_label, 0.5), hint)


@evaluation.check(points=3, needs=[share_of_right_labels])
def above_one_half(student: Student) -> None:
    """Only a probability above 0.5 means grammatical"""
    hint = "Exactly 0.5 is not above 0.5, so it means ungrammatical, and anything more means grammatical."
    for probability, label in ((0.5, 0), (0.500001, 1), (0.499999, 0), (0.0, 0), (1.0, 1)):
        expect_mean(student, "accuracy", [probability], [label], 1, [1], hint)
        expect_mean(student, "accuracy", [probability], [1 - label], 1, [0], hint)


@evaluation.check(points=3, needs=[share_of_right_labels])
def accuracy_weighs_sentences_alike(student: Student) -> None:
    """In accuracy, a sentence of a smaller last batch counts like any other"""
    for count, batch_size in UNEVEN:
        probabilities, labels, of_label = judged(student, count)
        hint = "Every sentence counts once, those of the last batch too."
        expect_mean(student, "accuracy", probabilities, labels, batch_size, np.greater(of_label, 0.5), hint)


@evaluation.check(points=3, needs=[share_of_right_labels])
def accuracy_without_gradients(student: Student) -> None:
    """accuracy computes no gradients"""
    expect_no_gradients(student, "accuracy")


@evaluation.check(points=3, needs=[allowed])
def loss_is_cross_entropy(student: Student) -> None:
    """validation_loss is the mean negative log-probability of the right labels"""
    hint = "Use binary cross-entropy, in its form for probabilities: the model has applied the sigmoid already."
    for count, batch_size in ((2, 2), (1, 1), (5, 1), (12, 4), (600, 4)):
        probabilities, labels, of_label = judged(student, count)
        expect_mean(student, "validation_loss", probabilities, labels, batch_size, -np.log(of_label), hint)
    hint = "A sure and right answer costs 0. In a formula of your own, 0 * log(0) is NaN."
    value = measure(student, "validation_loss", [0.0, 1.0], [0, 1], 2)["value"]
    expect_close(value, 0, "validation_loss for probabilities [0, 1] with labels [0, 1]", 1e-3, hint)


@evaluation.check(points=2, needs=[loss_is_cross_entropy])
def loss_weighs_sentences_alike(student: Student) -> None:
    """In validation_loss, a sentence of a smaller last batch counts like any other"""
    for count, batch_size in UNEVEN:
        probabilities, labels, of_label = judged(student, count)
        hint = "Every sentence counts once, those of the last batch too."
        expect_mean(student, "validation_loss", probabilities, labels, batch_size, -np.log(of_label), hint)


@evaluation.check(points=2, needs=[loss_is_cross_entropy])
def loss_without_gradients(student: Student) -> None:
    """validation_loss computes no gradients"""
    expect_no_gradients(student, "validation_loss")
