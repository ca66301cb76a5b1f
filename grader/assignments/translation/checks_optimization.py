"""Checks of the loss, the schedule and the update, which count towards the model's part."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...checking import Array, Student, close, expect, expect_close, hinting, log_softmax
from .inputs import Floats, Tokens, normal, sentences, special_ids
from .rubric import model

Doubles = NDArray[np.float64]


def wanted(target: Tokens, size: int, smoothing: float) -> Doubles:
    """The distribution that the model should learn, at each position."""
    return np.where(np.arange(size) == target[..., None], 1 - smoothing, 0) + smoothing / size


def surprise(logits: Floats, distribution: Doubles) -> Doubles:
    return -(distribution * log_softmax(logits.astype(float))).sum(-1)


@model.check(points=3)
def smoothed_loss(student: Student) -> None:
    """label_smoothing_loss is the mean smoothed cross-entropy of the real tokens"""
    ids = special_ids(student)
    cases: list[tuple[list[int], list[float], float]] = [  # lengths, smoothing if it is given, the logits' spread
        ([3, 3], [0.0], 2), ([2, 2], [0.4], 2), ([4, 1, 2], [0.0], 2), ([1, 5], [], 2), ([1], [0.9], 2),
        ([2], [0.1], 90),
    ]  # fmt: skip
    for lengths, given, spread in cases:
        target, smoothing = sentences(student, ids, lengths), given[0] if given else 0.1
        target[0, lengths[0] - 1] = ids.eos
        logits = spread * normal(student, *target.shape, ids.size)
        np.put_along_axis(logits, target[..., None], 3 * spread, -1)  # as after some training: smoothing then counts
        logits[..., ids.pad] -= 3 * spread
        what = f"label_smoothing_loss({', '.join(map(str, ['logits', target.tolist(), *given]))})"
        with hinting("Use log_softmax over the last axis, which can't overflow, and return one number."):
            loss = student.call("call", what, float, name="label_smoothing_loss", arguments=[logits, target, *given])
        losses, real = surprise(logits, wanted(target, ids.size, smoothing)), target != ids.pad
        mistakes = {
            "Padding is counted in the loss.": losses.mean(),
            "Padding is counted in the mean: divide by the number of real tokens.": losses[real].sum() / real.size,
            "This is the sum. Take the mean over the real tokens.": losses[real].sum(),
            "Take one mean over all real tokens, not a mean for each sentence.": (
                (losses * real).sum(1) / lengths
            ).mean(),
            "The smoothing is ignored.": surprise(logits, wanted(target, ids.size, 0))[real].mean(),
        }
        hint = "Spread the smoothing over all V tokens, and take the cross-entropy, not the KL divergence."
        expect_close(loss, losses[real].mean(), what, hint=hint if smoothing else "", mistakes=mistakes)


@model.check(points=1.5)
def warm_up(student: Student) -> None:
    """warmup_rate rises in a line to its peak, then falls as 1 / sqrt(step)"""
    known = {(100, 16, 100): 0.025, (1, 16, 100): 0.00025, (50, 16, 100): 0.0125, (400, 16, 100): 0.0125}
    known |= {(1, 1, 1): 1.0, (3, 64, 4): 0.046875, (4000, 512, 4000): 6.987712e-4, (10**6, 400, 9): 5e-5}
    for arguments, expected in known.items():
        rate = student.call("call", f"warmup_rate{arguments}", float, name="warmup_rate", arguments=arguments)
        hint = "Equation 3 takes the smaller of a rising and a falling term, which meet at step `warmup`."
        expect(close(rate / expected, 1), f"warmup_rate{arguments} gave {rate:.6g}, expected {expected:.6g}", hint)


@model.check(points=2.5, needs=[smoothed_loss])
def one_update(student: Student) -> None:
    """train_step takes one step down the gradient of its own batch"""
    ids = special_ids(student)
    batch = [sentences(student, ids, lengths) for lengths in ([2, 3], [3, 1], [3, 1])]
    batch[1][:, 0], batch[2][:, 0] = ids.bos, ids.eos
    real = batch[2] != ids.pad
    for given in ([], [0.4]):
        logits, distribution = normal(student, 2, 3, ids.size), wanted(batch[2], ids.size, (*given, 0.1)[0])
        what = f"train_step(model, optimizer, batch{''.join(f', {value}' for value in given)})"
        step: Any = float, Array(*logits.shape), [Array(...)]
        steps = student.call("train_steps", what, (step, step), logits=logits, batch=batch, smoothing=given, count=2)
        for number, (loss, after, inputs) in enumerate(steps, 1):
            fed = len(inputs) == 2 and all(map(np.array_equal, inputs, batch))
            hint = "The model reads source and target_in. It must never read target_out, which holds the answers."
            expect(fed, f"{what} did not run the model on batch.source and batch.target_in", hint)
            hint = "Return the loss against target_out, with this smoothing, from before the update."
            expect_close(loss, surprise(logits, distribution)[real].mean(), f"call {number} of {what}", hint=hint)
            probabilities = np.exp(log_softmax(logits))
            expected = logits - (probabilities - distribution) * real[..., None] / real.sum()
            mistakes = {"Nothing was learned: call zero_grad, backward and step, in that order.": logits}
            hint = "Old gradients pile up: call zero_grad." if number == 2 else "Take exactly one step on this loss."
            expect_close(after, expected, f"with SGD, the model after call {number} of {what}", 2e-4, hint, mistakes)
            logits = after
