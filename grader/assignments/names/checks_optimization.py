"""Checks of sample_batch, and of train_step on a linear model, whose gradient follows from that of its logits."""

import string
from collections import Counter
from collections.abc import Callable
from itertools import islice, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...checking import (
    Failure,
    Slip,
    Student,
    close,
    expect,
    expect_close,
    expect_each,
    explaining,
    likely,
    log_softmax,
    once,
    properties,
)
from ...checking.allowances import keeping, passes
from ...probing import Floats, Ints
from ...probing.shared import Step
from . import probes
from .grids import VOCABULARY, as_array
from .rubric import optimization

SIZES = [2, 1, 3, 10_000, *range(4, 20)]
NAMES = [
    [initial + "".join(rest) for rest in islice(product(string.ascii_lowercase, repeat=3), size)]
    for initial, size in zip(string.ascii_uppercase, SIZES, strict=False)
]
PLACES = {name: (label, place) for label, names in enumerate(NAMES) for place, name in enumerate(names)}


def sample(student: Student, batch_size: int, count: int = 1) -> list[tuple[int, int]]:
    """For each name of `count` batches, its class and its place there, wherever in the result the names are."""
    parts = [part for batch in probes.sample_batches(student, NAMES, batch_size, count) for part in batch]
    drawn = [PLACES.get(name) for part in parts for name in part if isinstance(name, str)]
    expect(drawn and all(drawn), f"{student.asked} did not give names from the lists")
    return list(filter(None, drawn))


@once
def many(student: Student) -> list[tuple[int, int]]:
    drawn = sample(student, 6000)
    return drawn if len(drawn) > 3000 else sample(student, 6000, 6000 // len(drawn))  # batch_size is charged elsewhere


@optimization.check(points=0.75)
def batch_size_and_labels(student: Student) -> None:
    """sample_batch gives names of several classes, and the index of each one's class"""
    classes = {label for label, _ in sample(student, 16, count=20)}
    expect(len(classes) > 1, f"20 calls of {student.asked} gave names of one class only")
    for batch in probes.sample_batches(student, NAMES, 128, 1):
        slip = Slip("The result is not (names, labels): two lists, the names first.", 0.3)
        paired = len(batch) == 2 and all(isinstance(name, str) and name in PLACES for name in batch[0])
        expect(paired, f"{student.asked} gave {str(batch)[:60]}", cause=slip)
        wanted = [PLACES[name][0] for name in batch[0]]
        message = f"{student.asked} gave {batch[0][:3]} the labels {str(batch[1][:3])[:60]}, expected {wanted[:3]}"
        cause = Slip("The labels count from 1. They are indices.", 0.3) if batch[1] == [i + 1 for i in wanted] else ""
        expect(batch[1] == wanted, message, "A label is the index of its own name's class.", cause=cause)


@optimization.check(points=1, backed_by=[batch_size_and_labels])
def any_batch_size(student: Student) -> None:
    """A batch has batch_size names"""
    for batch_size in (16, 1, 2, 128, 256, 1100):
        size, cause = len(sample(student, batch_size)), "`batch_size` is ignored, rounded or capped."
        expect(size == batch_size, f"{student.asked} gave {size} names", "Draw with replacement.", cause=cause)


@optimization.check(points=2.25, backed_by=[batch_size_and_labels])
def uniform_classes(student: Student) -> None:
    """Each example is from a class that is drawn uniformly"""
    if len(set(many(student))) < 10 and len(set(sample(student, 1, 30))) == 1:
        return  # the same few every time, which new_batches charges for
    counts = Counter(label for label, _ in many(student))
    mistakes = {
        "Names are drawn uniformly, so large classes fill the batch. Draw the class first.": SIZES,
        Slip("The last class is never drawn.", 0.4): [1] * 19 + [0],
        Slip("The first class is never drawn.", 0.4): [0] + [1] * 19,
    }
    chances = {cause: dict(enumerate(np.divide(sizes, sum(sizes)))) for cause, sizes in mistakes.items()}
    cause = "All of a batch is from one class. Draw a class for each example." * (len(counts) == 1)
    cause = cause or properties.fitting_distribution(counts, chances)
    properties.expect_frequencies(counts, dict.fromkeys(range(20), 0.05), f"the classes in {student.asked}", "", cause)
    if len(drawn := sample(student, 2, 500)) == 1000 and len(set(drawn)) > 2:
        pairs = Counter("one class" if a[0] == b[0] else "" for a, b in zip(drawn[::2], drawn[1::2], strict=True))
        cause = "The classes are taken in turn or without replacement. Draw a class for each example."
        properties.expect_frequencies(pairs, {"one class": 0.05}, f"500 calls of {student.asked}", "", cause)


@optimization.check(points=1.25, backed_by=[batch_size_and_labels])
def uniform_names(student: Student) -> None:
    """Every name of a class is as likely as the others"""
    if len(set(sample(student, 2, 10))) <= 2:
        return  # new_batches charges for that
    for label, parts in ((2, 3), (0, 2), (4, 4), (3, 4)):  # the large class is counted by quarters
        if counts := Counter(place * parts // SIZES[label] for each, place in many(student) if each == label):
            missing: dict[tuple[int, ...], str] = {
                (0,): "The first name of a class is never drawn.",
                (parts - 1,): "The last name of a class is never drawn.",
            }
            if label == 3:
                missing = {(*range(n, 4),): "Only the start of a long list is ever drawn." for n in (1, 2, 3)}
            cause = missing.get(tuple(part for part in range(parts) if not counts[part]), "")
            what = f"sample_batch, in a class of {SIZES[label]} names that is cut into parts 0 to {parts - 1}"
            properties.expect_frequencies(counts, dict.fromkeys(range(parts), 1 / parts), what, cause=cause)


@optimization.check(points=1, backed_by=[batch_size_and_labels])
def new_batches(student: Student) -> None:
    """Every call gives a new batch"""
    drawn = sample(student, 16, 20)
    cause = "Every call gives the same batch. A new batch needs a generator that is not seeded in the function."
    expect(drawn != drawn[: len(drawn) // 20] * 20, f"20 calls of {student.asked} gave the same names", cause=cause)


Batch = tuple[Floats, Ints]
RATE = 0.5
START = (0.2 * np.sin(np.arange(3 * len(VOCABULARY) + 3) ** 2)).astype(np.float32)  # the weight, and then the bias
STEEP: Batch = 3 * as_array(["Anna$__", "Hannah$", "Li$____", "Nanna$_", "Ito$___"]), np.array([1, 0, 2, 0, 0])
GENTLE: Batch = 0.3 * as_array(["Li$_", "Abe$", "Kim$"]), np.array([1, 2, 0])  # only its gradient is shorter than 1
EXPLODING: Batch = 200 * STEEP[0], STEEP[1]  # exp() of its logits overflows
# What a loss makes of the logits (batch, classes), before it takes the mean of each example's own class.
LOSSES: dict[str, Callable[[Floats], Floats]] = {
    "": lambda z: -log_softmax(z),
    Slip("The loss is the sum over the batch. Take the mean.", 0.3): lambda z: -log_softmax(z) * len(z),
    Slip("The mean loss is divided by the batch size again.", 0.3): lambda z: -log_softmax(z) / len(z),
    "That is softmax twice: cross-entropy takes the logits.": lambda z: -log_softmax(np.exp(log_softmax(z))),
    "The loss treats the logits as log-probabilities: nll_loss needs a log_softmax first.": np.negative,
    "The loss takes probabilities without their logarithm.": lambda z: -np.exp(log_softmax(z)),
    "The softmax runs over the batch, not over the classes.": lambda z: -log_softmax(z, 0),
    "The step goes uphill: the loss has the wrong sign.": log_softmax,
    "The gradient is doubled, as by two calls of backward.": lambda z: -2 * log_softmax(z),
}


def logits(batch: Batch, weights: Floats = START) -> Floats:
    return batch[0].sum(0, dtype=float) @ weights[:-3].reshape(3, -1).T + weights[-3:]


def loss(batch: Batch, kind: str = "", scores: Floats | None = None) -> float:
    return float(LOSSES[kind](logits(batch) if scores is None else scores)[range(len(batch[1])), batch[1]].mean())


def gradient(batch: Batch, kind: str = "") -> Floats:
    scores = logits(batch)
    nudges = 1e-7 * np.eye(scores.size).reshape(-1, *scores.shape)
    slopes = np.reshape([loss(batch, kind, scores + each) - loss(batch, kind) for each in nudges], scores.shape) / 1e-7
    return np.append(slopes.T @ batch[0].sum(0), slopes.sum(0))


def shortened(vector: Floats) -> Floats:
    return vector / max(1.0, float(np.linalg.norm(vector)))


def step(student: Student, batch: Batch, **options: bool) -> Step:
    steps = probes.train_steps(student, START, [batch], RATE, **options)
    expect([(s.gradient.shape, s.after.shape) for s in steps] == [(START.shape,) * 2], "the model has changed its size")
    return steps[0]


def own_loss(student: Student) -> str:
    """Which of LOSSES the student has written, if any."""
    return likely(step(student, GENTLE).gradient, {kind: gradient(GENTLE, kind) for kind in LOSSES})


@optimization.check(points=2.25)
def one_step(student: Student) -> None:
    """train_step has the optimizer take one step, with the gradient of this batch alone"""
    steps = probes.train_steps(student, START, [GENTLE] * 3, RATE / 5)
    expect_each(
        lambda: properties.expect_optimizer_steps(student, steps),
        lambda: properties.expect_own_gradients(student, steps),
    )


@optimization.check(points=2)
def cross_entropy(student: Student) -> None:
    """The loss is the mean cross-entropy of the logits"""
    taken = step(student, GENTLE)
    if taken.gradient.any():
        mistakes = {kind: gradient(GENTLE, kind) for kind in LOSSES}
        if not close(taken.gradient, mistakes[""] / np.linalg.norm(mistakes[""])):  # which clipping charges for
            expect_close(taken.gradient, mistakes[""], f"the gradient in {student.asked}", mistakes=mistakes)
    else:  # one_step has charged for that
        expect_close(numbers(taken)[0], loss(GENTLE), f"the loss from {student.asked}")


@optimization.check(points=2)
def clipping(student: Student) -> None:
    """gradient_clipping scales a gradient longer than 1 down to 1, before the step"""
    for batch in (STEEP, GENTLE):
        whole = step(student, batch, gradient_clipping=False).gradient
        if not whole.any():
            one_step.run(student)
        norm, cause = np.linalg.norm(whole), "The gradient is clipped although gradient_clipping is off."
        expect(not close(norm, 1), f"the gradient in {student.asked} has norm 1", cause=Slip(cause, 0.15))
        used = step(student, batch, gradient_clipping=True).gradient
        mistakes = {
            "A gradient that is longer than 1 reaches the optimizer unclipped.": whole,
            "Each number is clipped by itself. Scale the whole gradient, to keep its direction.": whole.clip(-1, 1),
            Slip("A short gradient was made longer. Leave it as it is.", 0.4): whole / norm,
            Slip("Each parameter is clipped by itself. Take one norm over all the parameters together.", 0.3): (
                np.append(shortened(whole[:-3]), shortened(whole[-3:]))
            ),
            Slip("The gradient is scaled to another norm than MAX_GRAD_NORM.", 0.4): whole
            / norm
            * np.linalg.norm(used),
        }
        what = f"the gradient that the optimizer got in {student.asked}"
        advice = "If the flag is on, scale by the norm of all the gradients, after backward and before the step."
        expect_close(used, shortened(whole), what, advice=advice, mistakes=mistakes)


def numbers(taken: Step) -> Floats:
    """What a step returned, with NaN for each of the three that is not a number."""
    values: list[Any] = (
        [*taken.returned, None, None, None] if isinstance(taken.returned, list) else [taken.returned, None, None]
    )
    single = [isinstance(value, int | float | np.ndarray) and np.size(value) == 1 for value in values[:3]]
    return np.array([float(np.sum(value)) if ok else np.nan for value, ok in zip(values, single, strict=False)])


def expect_statistics(student: Student, kind: str, batch: Batch, places: tuple[int, ...], clip: bool) -> None:
    """Each number at `places` must be right, or right for the student's own loss."""
    own, taken = step(student, batch).gradient, step(student, batch, gradient_clipping=clip)
    got, whole, size = numbers(taken), gradient(batch, kind), len(batch[1])
    before, after = logits(batch), logits(batch, taken.after)
    hits, norm = int((before.argmax(1) == batch[1]).sum()), float(np.linalg.norm(whole))
    wanted, allowed = [loss(batch), hits / size, norm], [loss(batch, kind), hits / size, np.linalg.norm(own) or norm]
    mistakes: list[dict[str, ArrayLike]] = [
        {"The loss is from after the step. Report the one from before the step.": loss(batch, kind, after)}
        | {"The loss that is returned is the sum over the batch, not the mean.": loss(batch, kind) * size},
        {
            "The accuracy is a count. Give the share of the batch, from 0 to 1.": hits,
            "The accuracy is in percent. Give the share of the batch, from 0 to 1.": 100 * hits / size,
            "The accuracy is divided by the length of the names: the batch is axis 1.": hits / len(batch[0]),
            "The accuracy is from after the step, not before the step.": (after.argmax(1) == batch[1]).mean(),
        },
        {
            "This is the norm after clipping. Measure it before clipping.": min(1, norm),
            "The norm is not measured here, or is measured while there are no gradients.": 0,
            "That is the norm's square.": norm**2,
            "The parameters' norms are added up. Add their squares, and take the root.": (
                np.linalg.norm(whole[:-3]) + np.linalg.norm(whole[-3:])
            ),
            "That is the norm of the weights, not of their gradient.": np.linalg.norm(START),
        },
    ]
    for place in (place for place in places if not close(got[place], allowed[place])):
        what = f"the {('loss', 'accuracy', 'norm')[place]} from {student.asked}"
        if np.isnan(got[place]):
            cause = "train_step does not return three numbers: the loss, the accuracy and the gradient's norm."
            raise Failure(f"{what} is missing or is not a number", cause=cause)
        cause = "The three numbers are in the wrong order." * close(np.sort(got), np.sort(wanted))
        expect_close(got[place], wanted[place], what, mistakes={} if cause else mistakes[place], cause=cause)


@optimization.check(points=1.25)
def statistics(student: Student) -> None:
    """train_step returns the loss, the accuracy and the gradient's norm, from before the step and before clipping"""
    kind = own_loss(student)

    def test(places: tuple[int, ...], *cases: tuple[Batch, bool]) -> None:
        for batch, clip in cases:
            expect_statistics(student, kind, batch, places, clip)

    expect_each(
        lambda: test((0, 1), (STEEP, False), (GENTLE, False)), lambda: test((2,), (STEEP, True), (STEEP, False))
    )


@optimization.check(points=1.25, backed_by=[one_step, cross_entropy, clipping])
def any_batch_and_device(student: Student) -> None:
    """train_step takes a batch of one or of hundreds, large logits and an exploding gradient, and runs on a GPU"""
    small = step(student, GENTLE)
    if close(small.gradient, gradient(GENTLE)):  # if not, another check charges for it
        copies = np.tile(GENTLE[0], (1, 300, 1)), np.tile(GENTLE[1], 300)
        what, cause = "for 300 copies of a batch against one, the gradient", "The step changes with the batch's size."
        expect_close(step(student, copies).gradient, small.gradient, f"{what} in {student.asked}", cause=cause)
        counted, clips = passes(statistics.run, student), passes(clipping.run, student)
        if counted:
            expect_close(numbers(step(student, copies)), numbers(small), f"for 900 names, {student.asked}", cause=cause)
        with explaining("Logits and gradients can be huge. Use F.cross_entropy, and put no cap or floor on anything."):
            for clip in (False, True)[: 1 + (counted and clips)] if counted or clips else ():
                taken, whole = step(student, EXPLODING, gradient_clipping=clip), gradient(EXPLODING)
                if counted:
                    wanted = [loss(EXPLODING), float(np.linalg.norm(whole))]
                    expect_close(numbers(taken)[::2], wanted, f"for huge logits, the loss and norm of {student.asked}")
                if clips:
                    what = f"for huge logits, the gradient in {student.asked}"
                    expect_close(taken.gradient, shortened(whole) if clip else whole, what, 1e-3)
    with keeping(0.3):
        step(student, (STEEP[0][:, :1], STEEP[1][:1]))
        for clip in (False, True):
            probes.train_step_on_gpu(student, START, *STEEP, clip)
