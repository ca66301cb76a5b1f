"""The properties that several assignments share. Each is judged here, and nowhere else."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..probing import Floats, Probe
from ..probing.shared import Layers, Step, restore_weights, shuffle_weights
from .failures import Failure, Slip, close, expect, expect_close
from .ramp import Ramp
from .statistics import implausible
from .student import Student

Outcome = TypeVar("Outcome")
Run = Callable[[NDArray[Any]], Floats]  # a model's output for an input
Others = tuple[Probe[[list[str]], Any], list[str]]  # how to ask a trained model, and what

SHUFFLES = 20  # at most: one shuffle can be lucky, as among few classes


def rounding(outputs: Floats) -> float:
    """What rounding may change. It grows with the size of the numbers."""
    return 1e-4 * max(1.0, float(np.abs(outputs).max(initial=0)))


def expect_repeatable(student: Student, run: Run, x: NDArray[Any]) -> None:
    """In eval mode, the same input gives the same output."""
    first, cause = run(x), "Something is drawn at random in eval mode, or is kept from one call to the next."
    advice = "F.dropout needs training=self.training. Make parameters and layers in __init__, not in forward."
    expect_close(run(x), first, f"a second call of {student.asked}", 1e-5, advice, cause=cause)


def expect_independent_rows(student: Student, run: Callable[[list[int]], Floats], count: int, axis: int = 0) -> None:
    """`run(rows)` gives the output for those of `count` examples, side by side along `axis`. None affects another."""
    together = run(list(range(count)))
    advice = "Look at each reshape, at batch_first, and at the axis of each softmax, mean and index."
    for rows in ([count - 1, *[0] * (count - 1)], [1, 0]):  # a batch of one is an edge, with a check of its own
        some = run(rows)
        fits = together.ndim > axis and together.shape[axis] == count
        expect(fits, f"{student.asked} gave shape {together.shape} for {count} examples", advice)
        what = f"examples {rows} by themselves, against their outputs in a batch of {count}: {student.asked}"
        cause = "An example's output depends on the others in its batch, or on its place there."
        expect_close(some, together.take(rows, axis), what, rounding(together), advice, cause=cause)


def expect_padding_ignored(student: Student, run: Callable[[int], Floats], advice: str = "") -> None:
    """`run(extra)` gives the output for the real positions, after `extra` more of padding. It must not change."""
    bare = run(0)
    for extra in (1, 3, 20):
        padded, cause = run(extra), "Padding changes the answer: padded positions are read or counted like real ones."
        what = f"with {extra} more of padding, against none: {student.asked}"
        expect_close(padded, bare, what, rounding(bare), advice, cause=cause)


def expect_causal(
    student: Student, run: Run, x: NDArray[Any], other: NDArray[Any], axes: tuple[int, int], shift: int = 0
) -> None:
    """Output t depends on no input after t - `shift`. `axes` are those of time, in the input and in the output.

    `other` is an input of the same shape that differs from `x` everywhere.
    """
    length, before = x.shape[axes[0]], run(x)
    for place in sorted({length - 1, length // 2, min(2, length - 1)}, reverse=True):
        changed = np.concatenate([x.take(range(place), axes[0]), other.take(range(place, length), axes[0])], axes[0])
        after = run(changed)
        expect(after.shape == before.shape and after.ndim > axes[1], f"{student.asked} gave shape {after.shape}")
        earlier = range(min(place + shift, before.shape[axes[1]]))
        what = f"after changing inputs {place} onwards of {length}, the earlier outputs of {student.asked}"
        cause = "The network sees the future: an output depends on what it should predict, or on later inputs."
        tolerance = rounding(before) / 4
        expect_close(after.take(earlier, axes[1]), before.take(earlier, axes[1]), what, tolerance, cause=cause)


def expect_logits(student: Student, scores: Floats, axis: int = -1) -> None:
    """`scores`, 60 or more numbers of a shaken model, are logits or log-probabilities."""
    if scores.min() < 0:
        return
    message = f"{student.asked} gave no negative score among {scores.size}"
    cause = "These are probabilities. Return logits: the loss applies the softmax itself."
    expect(not close(scores.sum(axis), np.ones_like(scores.sum(axis))), f"{message}, and they sum to 1", cause=cause)
    cause = "A ReLU follows the output layer. Logits must be free to be negative."
    expect((scores == 0).mean() < 0.05, f"{message}, and many are exactly 0", cause=cause)
    cause = "The scores are squeezed between 0 and 1, as by a sigmoid or a softmax. Return logits."
    expect(scores.max() > 1 or scores.size < 60, f"{message}, and none above 1", cause=cause)


def expect_frequencies(
    counts: Mapping[Outcome, int], probabilities: Mapping[Outcome, float], what: str, advice: str = "", cause: str = ""
) -> None:
    """Independent draws came up as often as `probabilities` say. A correct sampler fails once in 10 million calls."""
    total = sum(counts.values())
    expect(total, f"{what} drew nothing")
    for outcome in sorted(probabilities, key=lambda each: -probabilities[each]):
        count, probability = counts.get(outcome, 0), probabilities[outcome]
        message = f"{what}: {outcome!r} has probability {probability:.3g}, and came up {count} times in {total}"
        expect(not implausible(count, total, probability, 1e-7 / len(probabilities)), message, advice, cause=cause)


def fitting_distribution(counts: Mapping[Outcome, int], mistakes: Mapping[str, Mapping[Outcome, float]]) -> str:
    """The first cause in `mistakes` whose distribution the draws fit, or ""."""
    total = sum(counts.values())
    for cause, chances in mistakes.items() if total else ():
        if not any(implausible(counts.get(x, 0), total, chances.get(x, 0), 1e-5) for x in {*counts, *chances}):
            return cause
    return ""


def expect_layers_train(student: Student, layers: Layers, spare_allowed: bool = False) -> None:
    """An optimizer would train every layer, and each on its own. `spare_allowed` permits layers that are not used."""
    problems = {
        "are not among parameters()": (
            layers.unregistered,
            "Layers in a plain list, and plain tensors, are not trained, saved or moved to a GPU. "
            "Use nn.ModuleList, nn.Sequential or nn.Parameter.",
        ),
        "hold one layer several times": (
            layers.repeated,
            "One layer object is repeated, so all its places share their weights. Make a new one for each place.",
        ),
        "get no gradient": (
            layers.unreached + ([] if spare_allowed else layers.unused),
            "Some layers never learn: what they compute is not used, or is detached.",
        ),
    }
    for problem, (names, cause) in problems.items():
        expect(not names, f"after {student.asked.rstrip(',')}, these {problem}: {', '.join(names[:4])}", cause=cause)


def expect_optimizer_steps(student: Student, steps: Sequence[Step]) -> None:
    """Each call learns through one step of the optimizer that it was given, whatever its loss."""
    for step in steps:
        still = f"{student.asked} changed no weight"
        expect(step.backward, still, cause="No gradient reaches the parameters: backward() is not called on the loss.")
        slip = Slip("The weights are changed by hand, so momentum and Adam are lost. Call optimizer.step().", 0.5)
        expect(not step.by_hand, f"{student.asked} changed the weights outside optimizer.step()", cause=slip)
        cause = "The optimizer that was given never takes a step. Call optimizer.step(), with its brackets."
        expect(step.optimizer_steps, still, cause=cause)
        message = f"{student.asked} called optimizer.step() {step.optimizer_steps} times, expected once"
        expect(step.optimizer_steps == 1, message, cause=Slip("The optimizer takes several steps on one batch.", 0.3))
        cause = "The optimizer finds no gradient. The order is zero_grad(), backward(), step()."
        expect(step.gradient.any(), still, cause=cause)


def expect_own_gradients(student: Student, steps: Sequence[Step]) -> None:
    """Each call uses the gradient of its own batch alone, whatever its loss."""
    for number, step in enumerate(steps):
        if step.used.shape == step.gradient.shape and not step.gradient.any():
            continue  # expect_optimizer_steps has charged for that
        piled_up = step.gradient + steps[number - 1].used if number else step.gradient
        mistakes = {"The gradients of earlier batches are still there. Clear them with zero_grad().": piled_up}
        what = f"the gradient of call {number + 1} of {student.asked.rstrip(',')}, against a first call on that batch,"
        cause = "Something is left over from the call before, such as its gradients or a hidden state."
        expect_close(step.used, step.gradient, what, 1e-4, mistakes=mistakes, cause=cause)


def earned_by_training(
    student: Student,
    metric: str,
    value: float,
    loader: str,
    rescore: Callable[[Student], float],
    others: Others | None = None,
    chance: float | None = None,
) -> float:
    """The share that `value` earns, provided that it comes from the weights of the model that `loader` returns.

    `rescore` measures `metric` again, on a small sample, for a student whose weights have been shuffled: first all of
    them, and then only those that it uses for `others`, a few inputs that are mostly not in that sample. A network uses
    the same weights for every input, but in a table the sample's rows stay as they are. Half of the share must be lost
    and, for an accuracy, most of what is above `chance`.
    """
    share = student.ramp(metric, value)
    if student.rough:
        return share
    asking, inputs = (others[0].name, others[1]) if others else ("", [])

    def surviving(score: float) -> float:
        """How much of the model's merit a score keeps, where 1 is the most that is allowed."""
        above_chance = 0 if chance is None else Ramp(chance, 1).share(score) / 0.3
        return max(student.target(metric).share(score) / max(0.1, share / 2), above_chance)

    with student.fresh() as shuffled:
        for positive in (True, False) if share else ():
            if not positive:
                restore_weights(shuffled, loader)
            scores: list[float] = []
            while not scores or (surviving(fmean(scores)) > 0.2 and len(scores) < SHUFFLES):
                shuffle_weights(shuffled, loader, positive, asking, inputs)
                try:
                    scores.append(rescore(shuffled))
                except Failure:  # such weights may well give NaN
                    break
            if scores and surviving(fmean(scores)) > 1:
                which = "the numbers of every parameter" if positive or not others else "the weights of other inputs"
                message = f"{metric} is {value:.4g}, and still {fmean(scores):.4g} with {which} shuffled"
                cause = "The answers come from a table, counts or rules, and not from trained parameters."
                raise Failure(message, cause=cause)
    return share


def other_sentences(sample: Sequence[str]) -> list[str]:
    """A few of the sample, and all its words in new sentences: a model that looks up words is no table of answers."""
    words = sorted({word for sentence in sample for word in sentence.split()})
    return [*sample[: min(16, 1 + len(sample) // 20)], *(" ".join(words[i : i + 8]) for i in range(0, len(words), 8))]
