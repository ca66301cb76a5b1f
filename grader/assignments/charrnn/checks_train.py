"""Checks of the training step."""

from typing import NamedTuple

import numpy as np

from ...checking import Failure, Slip, Student, close, expect, expect_close, expect_each, explaining, once
from ...checking.allowances import expect_all, first_that_runs, keeping, passes
from ...checking.properties import expect_optimizer_steps, expect_own_gradients
from ...probing import Floats, Ints
from ...probing.shared import Step
from . import checks_decoder, probes  # noqa: F401  # the decoder's checks come first
from .rubric import train
from .toys import leaky_gradient, leaky_loss

OBJECTIVES = {  # the mistakes that leaky_loss can make
    "inp": "The logits are compared with inp. Compare them with target.",
    "target": "The decoder reads target, which is the answer. Give it inp.",
    "swapped": "inp and target have changed places.",
    "shifted": "target is shifted once more. It is already the character after each one of inp.",
    "forgets": "The hidden state is dropped between characters. Pass it on.",
    "softmax": "A softmax comes before the criterion, which has its own. Give it the logits as they are.",
    "nll": "The loss treats the logits as log-probabilities. Use self.criterion.",
    "last": "Only the last position's loss counts, as with `loss =` for `loss +=`.",
    "first": "Only the first position's loss counts.",
    "flat": "The B chunks are read as one text. Make a hidden state for B texts.",
    "transposed": "The targets are flattened in another order than the logits. Use target.flatten().",
    "short": Slip("The last position of the chunk is left out.", 0.5),
    "late": Slip("The first position of the chunk is left out.", 0.5),
}
GRADIENTS = OBJECTIVES | {
    "detached": "The hidden state is detached at each character, so no gradient flows back through time.",
    "uphill": "The step goes uphill. Minimise the criterion as it is.",
}
CUT = "A long chunk is cut short. Every position counts."


class Trained(NamedTuple):
    weights: Floats
    chunk: Ints  # (L + 1, B)
    steps: list[Step]  # the first is on `chunk`
    what: str


def trained(student: Student, length: int, *batch: int, calls: int = 1, size: int = 5) -> Trained:
    """With a larger vocabulary `size` come logits as large as a trained model's."""
    scales = np.reshape([0.3 if length < 99 else 0.1, 1 if size == 5 else 6], (2, 1, 1))
    weights = (student.rng.normal(size=(2, size, 3)) * scales).astype(np.float32)
    chunks = [np.cumsum(student.rng.integers(1, size, size=(length + 1, *batch)), 0) % size for _ in range(calls)]
    steps = probes.train(
        student, weights, chunks, f"shapes {(length, *batch)}" + f" and a vocab of {size}" * (size != 5)
    )
    sound = len(steps) == calls and all(array.shape == (weights.size,) for step in steps for array in step[1:5])
    expect(sound, f"{student.asked} changed the decoder's parameters")
    return Trained(weights.astype(float), chunks[0].reshape(length + 1, -1), steps, student.asked)


@once
def usual(student: Student) -> tuple[Trained, tuple[int, ...]]:
    """Three calls, on the first form of chunk that it takes, with that form's batch axis."""
    return first_that_runs(lambda batch: (trained(student, 7, *batch, calls=3), batch), [(), (3,)])


def expect_loss(call: Trained) -> None:
    weights, chunk, [step, *_], what = call
    (length, batch), loss = chunk[1:].shape, float(leaky_loss(weights, chunk))
    returned = np.asarray(None if isinstance(step.returned, list) else step.returned)
    cause = "It returns nothing: a return is missing." * (step.returned is None)
    expect(
        returned.size == 1 and returned.dtype.kind in "fi",
        f"{what} gave {step.returned!s:.40}, not a number",
        cause=cause,
    )
    if close(returned.item(), loss):
        return  # working out what each mistake gives is slow on a real batch
    scales: dict[str, float] = {
        Slip("This is a sum. Return the mean for a character.", 0.15): length,
        Slip("The criterion has taken the mean already. Don't divide again.", 0.15): 1 / length,
        Slip("The sum is divided by 200, not by the length of this chunk.", 0.4): length / 200,
        Slip("The sum is divided by one less than the length of the chunk.", 0.4): length / max(1, length - 1),
        Slip("The loss is summed over the batch. Return the mean for a character.", 0.15): batch,
        Slip("The loss is summed over all the characters. Return their mean.", 0.15): batch * length,
        Slip("The criterion has taken the mean over the batch already. Don't divide by B.", 0.15): 1 / batch,
    }
    mistakes = {cause: loss * scale for cause, scale in scales.items()}
    mistakes["This is the loss after the step."] = float(leaky_loss(step.after.reshape(weights.shape), chunk))
    mistakes |= {"This is the perplexity. Return the loss itself.": np.exp(loss), "The loss has the wrong sign.": -loss}
    for name, cause in OBJECTIVES.items() if length > 2 and chunk.size < 1000 else ():
        wrong = float(leaky_loss(weights, chunk, name))
        for scale in (1, length, 1 / length, (length - 1) / length, length - 1):
            if close(returned.item(), other := wrong * scale):
                mistakes[cause] = other
    advice = "Start from a fresh hidden state, give the criterion each position's logits, and take the mean."
    expect_close(returned.item(), loss, what, advice=advice, mistakes=mistakes)


def is_cut(call: Trained) -> bool:
    """Whether it returned the loss of the chunk's first or last positions."""
    lengths = (32, 50, 64, 100, 128, 150, 200, 256)
    pieces = [piece for length in lengths for piece in (call.chunk[: length + 1], call.chunk[-length - 1 :])]
    returned = call.steps[0].returned
    return isinstance(returned, float) and any(close(returned, leaky_loss(call.weights, each), 1e-5) for each in pieces)


def expect_downhill(call: Trained) -> None:
    """Only the direction counts: a sum, a mean and a clipped norm differ in the length of the step."""
    weights, chunk, [step, *_], what = call
    several = step.optimizer_steps > 1  # which has its own check
    found = step.before - step.after if several else step.gradient

    def angle(mistake: str = "") -> float:
        other = leaky_gradient(weights, chunk, mistake)
        return np.degrees(np.arccos(np.clip(found @ other / np.linalg.norm(found) / np.linalg.norm(other), -1, 1)))

    if found.any() and not angle() < (75 if several else 0.3):
        cause = next((cause for name, cause in GRADIENTS.items() if len(chunk) > 3 and angle(name) < 0.1), "")
        advice = "Backpropagate the sum or the mean of every position's loss, through the whole chunk."
        raise Failure(f"{what} moved the weights {angle():.1f} degrees away from downhill", advice, cause=cause)


@train.check(points=1.5)
def returns_the_loss(student: Student) -> None:
    """train returns the chunk's mean loss"""
    call, batch = usual(student)
    expect_loss(call)
    with keeping(0.4):
        long = trained(student, 260, *batch)
        with explaining(causes={r"gave [\d.]+, expected": CUT} if is_cut(long) else {}):
            expect_loss(long)
    expect_loss(trained(student, 40, *batch, size=400))


@train.check(points=2.75)
def steps_the_optimizer(student: Student) -> None:
    """Each call takes one step of the optimizer, with nothing left from the call before"""
    steps = usual(student)[0].steps
    stepped = any((step.after != step.before).any() for step in steps)
    with keeping(0.05 * stepped):  # so that the direction of the step counts
        expect_each(lambda: expect_optimizer_steps(student, steps), lambda: expect_own_gradients(student, steps))
    with keeping(0.3):
        steps = trained(student, 2, *usual(student)[1], calls=130).steps
        expect_optimizer_steps(student, steps)


@train.check(points=3.4, backed_by=[steps_the_optimizer])
def follows_the_gradient(student: Student) -> None:
    """The step goes down the gradient of the whole chunk's loss"""
    call, batch = usual(student)
    expect_downhill(call)
    if call.steps[0].optimizer_steps > 1:
        return
    try:
        expect_downhill(trained(student, 260, *batch))
    except Failure as failure:
        cause = "A short chunk is right and a long one is not: the chunk or its gradient is cut."
        failure.cause, failure.keeps = failure.cause or cause * (not failure.fault), 0.35
        failure.advice = "Look for a slice of the chunk, or a detach() of the state."
        raise


def expect_any_shape(student: Student) -> None:
    """train takes one chunk, or several side by side, of any length."""
    call = usual(student)[0]
    tests = [test for test in (expect_loss, expect_downhill) if passes(test, call)]
    shares = {(6, 3): 0, (5,): 0, (4, 4): 0.1, (4, 70): 0, (5, 1): 0.5, (1, 2): 0.6, (1,): 0.6}
    long = passes(lambda: [test(trained(student, 200, *usual(student)[1])) for test in tests])
    for shape, keeps in (shares | ({(200, 32): 0} if long else {})).items():
        if tests[1:] or shape[0] > 1:  # a wrong loss may have no meaning for one position
            with keeping(keeps):
                other = trained(student, *shape)
                for test in tests:
                    test(other)


def expect_portable(student: Student, method: str, batch: tuple[int, ...] = ()) -> None:
    weights, chunk = student.rng.normal(size=(2, 100, 3)) / 3, student.rng.integers(100, size=(4, *batch))
    cause = "It does not take its first state from the decoder's init_hidden(), so it works with one kind only."
    expect(probes.portable(student, method, weights, chunk), f"{student.asked} never called init_hidden", cause=cause)


@train.check(points=1.5, backed_by=[returns_the_loss, steps_the_optimizer])
def trains_on_a_batch(student: Student) -> None:
    """train takes one chunk or several side by side, of any length, with any decoder and on any device"""
    batch = usual(student)[1]
    expect_all(student, {expect_any_shape: 0, lambda student: expect_portable(student, "train", batch): 0.4})
