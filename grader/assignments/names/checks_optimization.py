"""Checks of sample_batch, and of train_step on a linear model, whose gradient has a closed formula."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...checking import Array, Student, expect, expect_close, hinting, implausible, keywords, log_softmax
from .grids import VOCABULARY, Floats, as_array
from .rubric import optimization

NAMES = [["Kim"], ["Abe", "Ito"], ["Novak", "Horak", "Kral", "Benes", "Fiala", "Hajek", "Marek", "Pokorny", "Urban"]]
RATE = 0.5
RISK = 1e-8  # for each of 30 counts, so a correct sampler fails less than once in three million runs


def sample(student: Student, batch_size: int, count: int = 1) -> list[tuple[list[str], list[int]]]:
    what = f"sample_batch(3 classes of 1, 2 and 9 names, {batch_size})"
    arguments = {"names_by_class": NAMES, "batch_size": batch_size, "count": count}
    with hinting("Return a list of names and a list of class indices. Draw with replacement."):
        batches = student.call("sample_batches", what, [([str], [int])], **arguments)
    expect(len(batches) == count, f"{what} gave no batch")
    for names, labels in batches:
        message = f"{what} gave {len(names)} names and {len(labels)} labels"
        expect(len(names) == len(labels) == batch_size, message, "`batch_size` is ignored or misapplied.")
        for name, label in zip(names, labels, strict=True):
            message = f"{what} gave {name!r} the label {label}"
            expect(label in range(3) and name in NAMES[label], message, "A label is the index of its name's class.")
    return batches


@optimization.check(points=1)
def batch_size_and_labels(student: Student) -> None:
    """sample_batch gives batch_size names, each with its class"""
    for batch_size in (2, 1, 3, 16, 300):
        sample(student, batch_size, count=3)


@optimization.check(points=3, needs=[batch_size_and_labels])
def uniform_classes(student: Student) -> None:
    """Each example is from a class chosen uniformly, and is any of its names"""
    for batch_size, count in ((1500, 1), (1, 1500)):
        drawn = [name for names, _ in sample(student, batch_size, count) for name in names]
        counts, what = Counter(drawn), f"in {count} batches of {batch_size}"
        if count > 1:
            hint = "Every call must give a new batch: don't seed the generator in it, or always start at one class."
        else:
            hint = "For each example, draw the class first, uniformly, however many names it has."
        for label, names in enumerate(NAMES):
            seen = sum(counts[name] for name in names)
            message = f"{what}, class {label} ({len(names)} of 12 names) came {seen} times, expected about 500"
            expect(not implausible(seen, len(drawn), 1 / 3, RISK), message, hint)
        for name, share in {name: 1 / 3 / len(names) for names in NAMES for name in names}.items():
            message = f"{what}, {name!r} came {counts[name]} times, expected about {share * len(drawn):.0f}"
            hint = "Every name of a class must be as likely as the others, the first and the last too."
            expect(not implausible(counts[name], len(drawn), share, RISK), message, hint)


@dataclass
class Problem:
    """A batch for probes.Counter, whose logits are weights @ (each character's count, then 1)."""

    x: Floats
    labels: NDArray[np.int64]

    @property
    def counts(self) -> Floats:
        return np.pad(self.x.sum(0), [(0, 0), (0, 1)], constant_values=1)

    def logits(self, weights: Floats) -> Floats:
        return self.counts @ weights.T

    def loss(self, logits: Floats) -> float:
        return float(-log_softmax(logits)[range(len(logits)), self.labels].mean())

    def gradient(self, weights: Floats) -> Floats:
        errors = np.exp(log_softmax(self.logits(weights))) - np.eye(len(weights))[self.labels]
        return errors.T @ self.counts / len(errors)


def problem(grid: list[str], labels: list[int], scale: float = 1.0) -> Problem:
    return Problem(as_array(grid) * np.float32(scale), np.array(labels))


STEEP = problem(["Anna$__", "Hannah$", "Li$____", "Nanna$_", "Ito$___"], [0, 0, 2, 0, 1], scale=3)
SINGLE = problem(["Kim$"], [2])
GENTLE = problem(["Li$_", "Abe$", "Kim$"], [0, 1, 2], scale=0.3)
START = (0.2 * np.sin(np.arange(3 * (len(VOCABULARY) + 1)) ** 2)).reshape(3, -1).astype(np.float32)


def train(
    student: Student, problems: list[Problem], returns: Any = None, momentum: float = 0, **options: bool
) -> tuple[str, Any, Floats]:
    """The call in words, what its last step returned, and how far the weights moved in all."""
    what = f"train_step(a linear model, SGD at {RATE}, inputs, labels{keywords(options)})"
    what = what if len(problems) == 1 else f"{len(problems)} calls of {what}"
    batches, sgd = [(each.x, each.labels) for each in problems], {"lr": RATE, "momentum": momentum}
    shape = {"returned": returns, "end": Array(*START.shape)}
    result = student.call("train_steps", what, shape, start=START, sgd=sgd, batches=batches, options=options)
    return what, result["returned"], result["end"] - START


def moved(problems: list[Problem], momentum: float = 0, change: Callable[[Floats], Floats] = np.copy) -> Floats:
    """How far SGD moves the weights, if each gradient goes through `change`."""
    weights, velocity = START, np.zeros_like(START)
    for each in problems:
        velocity = momentum * velocity + change(each.gradient(weights))
        weights = weights - RATE * velocity
    return weights - START


def shortened(gradient: Floats) -> Floats:
    return gradient / max(1.0, float(np.linalg.norm(gradient)))


@optimization.check(points=3)
def one_step(student: Student) -> None:
    """train_step takes one step down the mean cross-entropy"""
    for each in (GENTLE, SINGLE, STEEP):
        what, _, change = train(student, [each])
        right = moved([each])
        mistakes = {
            "The weights did not move. Clear the gradients, then call backward, then step.": 0 * right,
            "The gradient is clipped although gradient_clipping is off.": moved([each], change=shortened),
            "The loss is the sum over the batch. Take the mean.": right * len(each.labels),
            "The step goes uphill: the loss has the wrong sign.": -right,
            "There are two steps, or two calls of backward.": 2 * right,
        }
        hint = "Cross-entropy takes the logits as they are. With a softmax before it, that is softmax twice."
        expect_close(change, right, f"the weights' change in {what}", hint=hint, mistakes=mistakes)


@optimization.check(points=3, needs=[one_step])
def several_steps(student: Student) -> None:
    """Each step uses its own batch's gradient, and the optimizer that it was given"""
    problems = [GENTLE, SINGLE, GENTLE]
    hints = {
        0.0: "The gradients are never zeroed, so each step adds to those of the steps before.",
        0.9: "The optimizer's momentum is lost. Let the optimizer that you were given take the step.",
    }
    for momentum, hint in hints.items():
        what, _, change = train(student, problems, momentum=momentum, gradient_clipping=False)
        expect_close(change, moved(problems, momentum), f"the weights' change in {what}", hint=hint)


@optimization.check(points=3, needs=[one_step])
def clipping(student: Student) -> None:
    """gradient_clipping scales a gradient longer than 1 down to 1, before the step"""
    for each in (STEEP, SINGLE, GENTLE):  # their gradients' norms are about 6, 1.7 and 0.3
        what, _, change = train(student, [each], gradient_clipping=True)
        whole = each.gradient(START)
        mistakes = {
            "Nothing was clipped. The flag is ignored, or clipping comes after the step or before backward.": whole,
            "Each number is clipped by itself. Scale the whole gradient, to keep its direction.": whole.clip(-1, 1),
            "A short gradient was made longer. Leave it as it is.": whole / np.linalg.norm(whole),
        }
        hint = "Take one L2 norm over all the parameters together, and clip it at MAX_GRAD_NORM, which is 1."
        expect_close(-change / RATE, shortened(whole), f"the gradient used by {what}", hint=hint, mistakes=mistakes)


@optimization.check(points=2, needs=[one_step])
def statistics(student: Student) -> None:
    """train_step returns the loss, the accuracy and the gradient's norm from before the step"""
    for each, clip in ((STEEP, False), (GENTLE, False), (SINGLE, False), (STEEP, True)):
        with hinting("Return three numbers: the loss, the accuracy and the gradient's norm."):
            what, (loss, accuracy, norm), _ = train(student, [each], (float, float, float), gradient_clipping=clip)
        logits, length = each.logits(START), np.linalg.norm(each.gradient(START))
        hint = "The first number is the mean cross-entropy, from before the step."
        expect_close(loss, each.loss(logits), f"the loss from {what}", hint=hint)
        hint = "The second number is the share of the batch, from 0 to 1, whose best logit before the step is right."
        expect_close(accuracy, (logits.argmax(1) == each.labels).mean(), f"the accuracy from {what}", hint=hint)
        mistakes = {"Measure the norm before clipping.": 1.0, "That is the norm's square.": length**2}
        hint = "The third number is one L2 norm over all the parameters' gradients, with or without clipping."
        expect_close(norm, length, f"the gradient's norm from {what}", hint=hint, mistakes=mistakes)
