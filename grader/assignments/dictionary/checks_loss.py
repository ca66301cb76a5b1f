"""Checks of cosine_loss, and of train_step on a model of the grader's own."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...checking import Failure, Slip, Student, close, expect, expect_close, once
from ...checking.properties import expect_optimizer_steps, expect_own_gradients
from ...probing import Floats, Ints, shared
from . import probes
from .oracles import Step, diagnose, slope, together, unit
from .rubric import loss

COSINES: Step = {
    "": lambda p, t: (unit(p) * unit(t)).sum(1),
    Slip("This is the dot product. Divide by the length of both vectors.", 0.05): lambda p, t: (p * t).sum(1),
    Slip("Only predicted is scaled: the targets are not of unit length either.", 0.2): lambda p, t: (unit(p) * t).sum(
        1
    ),
    Slip("Only the targets are scaled: predicted is not of unit length either.", 0.2): lambda p, t: (p * unit(t)).sum(
        1
    ),
    Slip("The cosines are taken down the columns. Each row is one vector.", 0.1): lambda p, t: (
        unit(p.T) * unit(t.T)
    ).sum(1),
    Slip("The columns are scaled to length 1. Each row is one vector.", 0.1): lambda p, t: (unit(p.T) * unit(t.T)).sum(
        0
    ),
    Slip("The lengths are those of the whole batch. Take each row's own.", 0.1): lambda p, t: (
        (p * t).sum(1) / np.linalg.norm(p) / np.linalg.norm(t)
    ),
    Slip("The dot product is divided by the squared lengths.", 0.2): lambda p, t: (
        (p * t).sum(1) / (p * p).sum(1) / (t * t).sum(1)
    ),
    Slip("The dot product is multiplied by one length: a bracket is missing.", 0.2): lambda p, t: (
        (unit(p) * t).sum(1) * np.linalg.norm(t, axis=1)
    ),
    Slip("Every row is compared with every target, not just with its own.", 0.1): lambda p, t: (
        unit(p) @ unit(t).T
    ).mean(1),
    Slip("The products of a row are averaged. A dot product is their sum.", 0.2): lambda p, t: (unit(p) * unit(t)).mean(
        1
    ),
}
DISTANCES: Step = {
    "": lambda c: 1 - c,
    Slip("This is the similarity. The distance is 1 minus it.", 0.05): lambda c: c,
    Slip("This is minus the similarity. The distance is 1 minus it.", 0.45): lambda c: -c,
    Slip("The sign is wrong: the distance is 1 minus the cosine.", 0.05): lambda c: c - 1,
    Slip("The cosine is added to 1. The distance is 1 minus it.", 0.05): lambda c: 1 + c,
    Slip("A negative cosine counts as positive. The distance goes up to 2.", 0.3): lambda c: 1 - abs(c),
    Slip("A negative cosine is cut off at 0. The distance goes up to 2.", 0.4): lambda c: 1 - c.clip(0),
    Slip("The distance is squared.", 0.3): lambda c: (1 - c) ** 2,
    Slip("This is twice the distance.", 0.4): lambda c: 2 - 2 * c,
}
MEANS: Step = {
    "": np.mean,
    Slip("This is the sum over the batch. Take the mean.", 0.2): np.sum,
    Slip("This is 1 minus the sum of the cosines. Take the mean.", 0.2): lambda d: 1 - np.sum(1 - d),
    Slip("This is one distance for each row. Take their mean.", 0.2): np.asarray,
}


def rows(student: Student, count: int, width: int, longest: float = 30) -> Floats:
    lengths = np.exp(student.rng.uniform(-1, np.log(longest), (count, 1)))
    return (unit(student.rng.normal(size=(count, width))) * lengths).astype(np.float32)


def distance(predicted: Floats, targets: Floats, cosine: str = "", form: str = "", mean: str = "") -> Floats:
    return np.ravel(MEANS[mean](DISTANCES[form](COSINES[cosine](predicted.astype(float), targets.astype(float)))))


def value(student: Student, predicted: Floats, targets: Floats) -> Floats:
    return probes.loss(student, predicted, targets).ravel()


def ordinary(student: Student, count: int, width: int) -> tuple[Floats, Floats]:
    """The first cosine is clearly negative, and the second clearly positive."""
    predicted, targets = rows(student, count, width), rows(student, count, width)
    targets[:2] = 0.7 * unit(targets[:2]) + unit(predicted[:2]) * [[-2], [3]]
    return predicted, targets


@once
def way(student: Student) -> tuple[str, ...] | None:
    """The mistakes that explain its values, if any do."""
    cases = [ordinary(student, 3, 5), ordinary(student, 6, 4)]
    got = np.concatenate([value(student, *case) for case in cases])
    return diagnose(got, lambda *keys: np.concatenate([distance(*c, *keys) for c in cases]), COSINES, DISTANCES, MEANS)


@loss.check(points=3.25)
def mean_distance(student: Student) -> None:
    """cosine_loss is the mean of 1 - cos"""
    found, (predicted, targets) = way(student), ordinary(student, 3, 5)
    scaled, other, got = (value(student, each, targets) for each in (2 * predicted, -predicted, predicted))
    cause, attempt = together(found or ()), 0.1 * (close(scaled, got) and not close(other, got))
    expected, advice = distance(predicted, targets), "Take each row's cosine with its own target, then average 1 - cos."
    expect(got.size == 1, f"{student.asked} gave {got.size} numbers, not one", advice, cause=cause or "")
    expect_close(got[0], expected[0], student.asked, advice=advice, cause=cause or "", keeps=attempt)


@loss.check(points=0.75, backed_by=[mean_distance])
def zero_rows(student: Student) -> None:
    """cosine_loss takes a row of zeros, a batch of one and the real sizes"""
    found = way(student)
    for shape, zeros in (((3, 4), True), ((1, 4), False), ((5, 5), False), ((3, 1), False), ((512, 384), False)):
        predicted, targets = rows(student, *shape) / 4, rows(student, *shape)
        if zeros:
            predicted[0] = targets[2] = 0
        got, what = value(student, predicted, targets), f"{student.asked}{', with a row of zeros in each,' * zeros}"
        cause = "A row of zeros is divided by its length. Keep the length that you divide by above 0." * zeros
        expect(np.isfinite(got).all(), f"{what} gave NaN or infinity", cause=cause)
        if found and np.isfinite(expected := distance(predicted, targets, *found)).all():
            expect_close(got, expected, what, 1e-3, "A row of zeros has a cosine of 0, and counts in the mean." * zeros)


@loss.check(points=1.25, backed_by=[mean_distance])
def loss_gradient(student: Student) -> None:
    """cosine_loss has the gradient of its value"""
    predicted, targets = (2 * unit(each) for each in ordinary(student, 2, 3))
    expected = slope(lambda x: value(student, x, targets).sum(), predicted)
    gradient = probes.loss_gradient(student, predicted, targets)
    if gradient is None:
        cause = "The loss is cut off from predicted, as by item(), detach(), NumPy or a new torch.tensor(...)."
        raise Failure("cosine_loss gives no gradient to predicted", cause=cause)
    cause = "A part of the computation is cut off from the graph, as by detach(), item() or .data."
    expect_close(gradient, expected, student.asked, 3e-3, cause=cause)


FIRST_ROWS = "The targets are the first rows of head_vectors, not its rows `heads`."


class Training(NamedTuple):
    arguments: tuple[Floats, Floats, list[list[Ints]], bool]
    steps: list[shared.Step]
    loss_at: Callable[..., float]  # of a call's number and the weights, as that loss is meant to be


@once
def training(student: Student) -> Training:
    """With the student's cosine_loss if that works, and else with a stand-in, so that it is not charged again."""
    inputs = 4 * unit(rows(student, 6, 4))  # long, so that no clipping would touch the gradient
    targets, draw = rows(student, 9, 4, 5), student.rng.integers
    batches = [[draw(6, size=(n, 3)), draw(1, 4, n), student.rng.permutation(np.arange(n, 9))[:n]] for n in (3, 2, 4)]

    def record(own_loss: bool) -> Training:
        def loss_at(number: int, weights: Floats, first_rows: bool = False) -> float:
            tokens, lengths, heads = batches[number]
            heads = np.arange(len(heads)) if first_rows else heads
            predicted = weights.reshape(inputs.shape)[tokens[np.arange(len(tokens)), lengths - 1]]
            squared = np.mean((predicted - targets[heads]) ** 2) / 100
            return float(distance(predicted, targets[heads])[0] if own_loss else squared)

        arguments = inputs, targets, batches, own_loss
        return Training(arguments, probes.train_steps(student, *arguments), loss_at)

    try:
        own = record(True)
    except Failure:
        return record(False)
    returned = np.ravel(own.steps[0].returned)
    if descends(own) and returned.dtype.kind == "f" and close(returned, [own.loss_at(0, inputs)]):
        return own
    other = record(False)
    uses_it = not close(other.steps[0].gradient, own.steps[0].gradient, 1e-7) or not own.steps[0].backward
    return other if uses_it else own


def downhill(done: Training, number: int, first_rows: bool = False) -> Floats:
    return unit(
        slope(lambda weights: done.loss_at(number, weights, first_rows), done.steps[number].before.astype(float))
    )


def descends(done: Training) -> bool:
    return close(unit(done.steps[0].gradient), downhill(done, 0), 1e-3)


@loss.check(points=1.5)
def one_step(student: Student) -> None:
    """train_step takes one step of the optimizer, down the loss of the head words' vectors"""
    done = training(student)
    expect_optimizer_steps(student, done.steps)
    for number, step in enumerate(done.steps):
        advice = "The loss is between model(tokens, lengths) and the rows `heads` of model.head_vectors."
        mistakes: Step = {
            Slip("The step goes up the loss, not down it.", 0.1): -downhill(done, number),
            Slip(FIRST_ROWS, 0.05): downhill(done, number, first_rows=True),
        }
        what = f"the direction of the gradient in {student.asked}"
        expect_close(unit(step.gradient), downhill(done, number), what, 1e-3, advice, mistakes, keeps=0.05)


@loss.check(points=2, needs=[one_step])
def own_gradients(student: Student) -> None:
    """train_step learns from its own batch alone"""
    expect_own_gradients(student, training(student).steps)


@loss.check(points=1, backed_by=[one_step, mean_distance])
def returned_loss(student: Student) -> None:
    """train_step returns the loss as it was before the step"""
    done = training(student)
    for number, step in enumerate(done.steps):
        got, expected = np.ravel(step.returned), done.loss_at(number, step.before)
        cause = "It returns nothing: a return is missing." * (step.returned is None)
        expect(got.size == 1 and got.dtype.kind in "fi", f"{student.asked} did not give one number", cause=cause)
        mistakes = {
            "This is the loss after the step. Return the one that was learned from.": done.loss_at(number, step.after),
            FIRST_ROWS: done.loss_at(number, step.before, True),
            "This is the loss times the batch size. Return the mean.": expected * len(done.arguments[2][number][0]),
        }
        expect_close(got[0], expected, f"call {number + 1} of {student.asked}", mistakes=mistakes)


@loss.check(points=0.25, backed_by=[one_step, mean_distance])
def any_device(student: Student) -> None:
    """Both functions run on a GPU, and train_step on a batch of one"""
    probes.loss(student, *ordinary(student, 3, 4), gpu=True)
    inputs, targets, batches, own_loss = training(student).arguments
    probes.train_steps(student, inputs, targets, [[each[:1] for each in batches[0]]], False)
    if own_loss:
        probes.step_on_gpu(student, inputs, targets, batches[0])
