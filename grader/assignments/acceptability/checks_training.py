"""train_step, on a stand-in model with one logit for each sentence, and then the trained model."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...checking import Array, Student, expect, expect_close, hinting
from .data import read_validation
from .gate import import_gate
from .rubric import training

allowed = import_gate(training)

Floats = NDArray[np.floating[Any]]
SENTENCES_PER_CALL = 500


def steps(
    student: Student, logits: Floats, labels: list[Floats], rate: float = 0.5, momentum: float = 0.0
) -> list[tuple[float, Floats]]:
    """Take a step for each of `labels`, on all the sentences. Gives each step's loss, and the logits after it."""
    batches = [(np.arange(len(logits)), batch.astype(np.float32)) for batch in labels]
    arguments = {"logits": logits.astype(np.float32), "batches": batches, "rate": rate, "momentum": momentum}
    returns = ((float, Array(len(logits))),) * len(labels)
    return list(student.call("train_steps", "train_step(model, optimizer, tokens, labels)", returns, **arguments))


def batch(student: Student, count: int) -> tuple[Floats, Floats]:
    return student.rng.uniform(0.3, 2, count) * student.rng.choice([-1, 1], count), 1.0 - np.arange(count) % 2


def sigmoid(logits: Floats) -> Floats:
    return 1 / (1 + np.exp(-logits))


def loss(logits: Floats, labels: Floats) -> float:
    return float(np.logaddexp(0, np.where(labels, -logits, logits)).mean())


def gradient(logits: Floats, labels: Floats) -> Floats:
    return (sigmoid(logits) - labels) / len(labels)


def matthews(predictions: NDArray[np.bool_], labels: NDArray[np.bool_]) -> float:
    """The correlation of two sets of labels, or 0 if either is constant."""
    return float(np.corrcoef(predictions, labels)[0, 1]) if predictions.std() * labels.std() else 0.0


@training.check(points=5, needs=[allowed])
def returns_the_loss(student: Student) -> None:
    """train_step returns the batch's mean binary cross-entropy"""
    for count in (2, 1, 7, 200):
        logits, labels = batch(student, count)
        [(value, after)] = steps(student, logits, [labels])
        mistakes = {
            "Average over the batch, don't add up.": count * loss(logits, labels),
            "The model gives probabilities, and this loss applies a second sigmoid.": loss(sigmoid(logits), labels),
            "That is the squared error. Use binary cross-entropy.": float(np.mean((sigmoid(logits) - labels) ** 2)),
            "Return the loss from before the step.": loss(after, labels),
        }
        hint = "The loss is the mean of -log p for the label 1 and -log(1 - p) for the label 0."
        expect_close(value, loss(logits, labels), f"train_step on {count} sentences", hint=hint, mistakes=mistakes)


@training.check(points=6, needs=[allowed])
def steps_down_the_gradient(student: Student) -> None:
    """train_step takes one step of the optimizer, down the loss's gradient"""
    for count, rate in ((2, 0.5), (1, 0.1), (7, 2.0), (200, 30.0)):
        logits, labels = batch(student, count)
        [(_, after)] = steps(student, logits, [labels], rate)
        change = -rate * gradient(logits, labels)
        mistakes = {
            "Nothing changed. Call backward(), then step(), and don't zero the gradients between them.": 0 * change,
            "The step goes uphill.": -change,
            "The loss is summed over the batch, not averaged.": count * change,
        }
        what = f"on {count} sentences, with SGD at a rate of {rate}, the change in the weights"
        hint = "Call backward() on the mean binary cross-entropy, and step() on the given optimizer, once each."
        expect_close(after - logits, change, what, hint=hint, mistakes=mistakes)


@training.check(points=5, needs=[steps_down_the_gradient])
def each_step_stands_alone(student: Student) -> None:
    """A step uses the gradient of its own batch only, and the optimizer's own rule"""
    hints = {0.0: "Gradients add up from call to call: zero them in each step.", 0.9: "Let the given optimizer step."}
    for momentum, hint in hints.items():
        logits, labels = batch(student, 5)
        batches, velocity = [labels, 1 - labels, labels, labels], np.zeros(5)
        for number, (_, after) in enumerate(steps(student, logits, batches, 0.5, momentum)):
            velocity = momentum * velocity + gradient(logits, batches[number])
            logits = logits - 0.5 * velocity
            expect_close(after, logits, f"after step {number + 1} with momentum {momentum}, the weights", hint=hint)


@training.check(points=2, needs=[returns_the_loss, steps_down_the_gradient])
def survives_certainty(student: Student) -> None:
    """The loss and the weights stay finite when a probability is exactly 0 or 1"""
    hint = "log(0) is -inf. torch's own binary cross-entropy guards against it."
    with hinting(hint):
        [(value, _)] = steps(student, np.array([200.0, -200, 200, -200]), [np.array([1.0, 0, 0, 1])])
    expect(1 < value < math.inf, f"with two sure and wrong answers in four, the loss is {value:.4g}", hint)


@training.check(points=12, needs=[allowed])
def validation_mcc(student: Student) -> float:
    """The trained model's judgements correlate with the validation labels"""
    sentences, labels = zip(*read_validation(student.data), strict=True)
    order = student.rng.permutation(len(labels))  # in a file, a sentence's place can hint at its label
    answers = []
    for chosen in np.array_split(order, math.ceil(len(order) / SENTENCES_PER_CALL)):
        with hinting("predict must give one probability for each sentence, (B,). NaN means that training diverged."):
            what, asked = "load_model().predict(sentences)", [sentences[index] for index in chosen]
            answers.append(student.call("trained_predict", what, Array(len(asked)), sentences=asked))
    probabilities = np.concatenate(answers)
    message = f"predict gave values from {probabilities.min():.4g} to {probabilities.max():.4g}, expected 0 to 1"
    expect(probabilities.min() >= 0 and probabilities.max() <= 1, message, "Return probabilities, not logits.")
    predictions, truth = probabilities > 0.5, np.array(labels, bool)[order]
    student.record(accuracy=float((predictions == truth).mean()))
    share = student.ramp("mcc", matthews(predictions, truth))
    expect(
        predictions.std() > 0,
        f"the model answers {int(predictions[0])} for every sentence, so its mcc is 0",
        "Always giving one answer can look accurate, but it judges nothing. Train for longer, or with Adam.",
    )
    return share
