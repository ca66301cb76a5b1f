"""Checks of the loss, the schedule and the update, which count towards the model's part."""

from functools import partial
from typing import Any

import numpy as np

from ...checking import Slip, Student, close, expect, expect_close, expect_each, log_softmax
from ...checking.allowances import keeping
from ...checking.properties import expect_optimizer_steps, expect_own_gradients
from ...probing import Floats, Ints
from . import probes_model as probes
from .formulas import softmax
from .marking import Mistakes, fit, normal
from .probes import special_ids
from .rubric import model
from .toys import VOCABULARY

LOSS: Mistakes = {
    "mean": {
        Slip("Padding is counted in the loss.", 0.2): lambda x, real: x.mean(),
        Slip("Padding is counted in the mean: divide by the number of real tokens.", 0.45): (
            lambda x, real: (x * real).mean()
        ),
        Slip("Padding is counted in the sum, though not in the mean.", 0.3): lambda x, real: x.sum() / real.sum(),
        Slip("This is the sum. Take the mean over the real tokens.", 0.45): lambda x, real: x[real].sum(),
        Slip("The sum is divided by B, not by the number of real tokens.", 0.45): lambda x, real: (
            x[real].sum() / len(x)
        ),
        Slip("Take one mean over all real tokens, not a mean for each sentence.", 0.45): (
            lambda x, real: ((x * real).sum(1) / real.sum(1)).mean()
        ),
        "The sign is wrong: the loss is minus the log-probability.": lambda x, real: -x[real].mean(),
        "The loss is that of the padding, not of the real tokens.": lambda x, real: x[~real].mean(),
    },
    "shares": {  # of the target, of each other token and of PAD, for smoothing e and V tokens
        Slip("The smoothing is ignored.", 0.2): lambda e, v: (1, 0, 0),
        Slip("The smoothing is always 0.1, whatever the argument.", 0.6): lambda e, v: (0.9 + 0.1 / v, *[0.1 / v] * 2),
        Slip("The smoothing skips the target. It is spread over all V tokens.", 0.6): (
            lambda e, v: (1 - e, *[e / (v - 1)] * 2)
        ),
        Slip("The smoothing skips the target and PAD. It is spread over all V tokens.", 0.6): (
            lambda e, v: (1 - e, e / (v - 2), 0)
        ),
        Slip("The smoothing skips PAD. It is spread over all V tokens.", 0.65): (
            lambda e, v: (1 - e + e / (v - 1), e / (v - 1), 0)
        ),
        Slip("The target gets 1 - smoothing, without its own share of the rest.", 0.6): lambda e, v: (
            1 - e,
            e / v,
            e / v,
        ),
        Slip("Each token gets all of `smoothing`: it is not divided by V.", 0.25): lambda e, v: (1, e, e),
        Slip("The target's share is not lowered by `smoothing`.", 0.5): lambda e, v: (1 + e / v, e / v, e / v),
        Slip("The shares `smoothing` and 1 - smoothing are swapped.", 0.2): (
            lambda e, v: (e + (1 - e) / v, *[(1 - e) / v] * 2)
        ),
    },
    "logs": {
        "The logits are used as they are, with no log_softmax.": lambda x: x,
        "The loss uses probabilities, not their logarithms.": softmax,
        "A softmax is applied twice. cross_entropy and log_softmax take logits.": lambda x: log_softmax(softmax(x)),
        "The softmax is over axis 1, the positions, and not over the tokens.": lambda x: np.log(softmax(x, 1)),
    },
    "divergence": {Slip("This is the KL divergence, not the cross-entropy.", 0.65): True},
}
RATE: Mistakes = {
    "pick": {
        "The rate is the larger of the two terms. Equation 3 takes the smaller.": np.maximum,
        "The rate never warms up: only the falling term of equation 3 counts.": lambda falls, rises: falls,
        "The rate never falls: only the rising term of equation 3 counts.": lambda falls, rises: rises,
        "The rate never falls: it stays at its peak, unlike equation 3.": lambda falls, rises: np.fmin(rises, 0.05),
    },
    "width": {
        Slip("The factor 1 / sqrt(d_model) is missing.", 0.3): 0,
        "The power of d_model has the wrong sign.": 0.5,
    },
    "slope": {"The power of warmup is -0.5, not -1.5.": -0.5, "The power of warmup has the wrong sign.": 1.5},
    "first": {Slip("1 is added to the step, which counts from 1 already.", 0.5): 1},
}


def cross_entropy(logits: Floats, target: Ints, pad: int, smoothing: float, **mistakes: Any) -> float:
    size, real = logits.shape[-1], target != pad
    own, other, of_pad = mistakes.get("shares", lambda e, v: (1 - e + e / v, e / v, e / v))(smoothing, size)
    wanted = np.where(np.arange(size) == target[..., None], own, np.where(np.arange(size) == pad, of_pad, other))
    logs = mistakes.get("logs", log_softmax)(logits.astype(float))
    losses = -(wanted * (logs - mistakes.get("divergence", 0) * np.log(wanted + 1e-30))).sum(-1)
    return float(mistakes.get("mean", lambda x, real: x[real].mean())(losses, real))


@model.check(points=3)
def smoothed_loss(student: Student) -> None:
    """label_smoothing_loss is the mean smoothed cross-entropy of the real tokens"""
    ids = special_ids(student)

    def ask(
        lengths: list[int], spread: float, size: int = 0, **options: float
    ) -> tuple[float, tuple[Floats, Ints, int, float]]:
        target = ids.sentences(student.rng, lengths)
        target[0] = student.rng.choice(ids.words(size - 3), lengths[0]) if size else target[0]
        target[0, lengths[0] - 1] = ids.eos
        logits = spread * normal(student, *target.shape, max(size, ids.size))
        np.put_along_axis(logits, target[..., None], 3 * spread, -1)  # as after some training: smoothing then counts
        logits[..., ids.pad] -= 3 * spread
        loss, learns = probes.loss(student, logits, target, options)
        cause = Slip("The loss is cut off from the logits, as by item() or detach(), so it has no gradient.", 0.2)
        expect(learns, f"{student.asked} gave a loss that can't be trained on", cause=cause)
        return loss, (logits, target, ids.pad, options.get("smoothing", 0.1))

    cases = [ask([4, 1, 2], 2, 0, **options) for options in ({}, {"smoothing": 0.0}, {"smoothing": 0.4})]
    losses = [loss for loss, _ in cases]
    found = fit(student, losses, lambda **mistakes: [cross_entropy(*case, **mistakes) for _, case in cases], LOSS)
    found = found._replace(asked="label_smoothing_loss(logits, target), for smoothings 0.1, 0 and 0.4,")
    found.expect("Work through the example in the task sheet by hand, and compare each step.")
    with keeping(0.45):
        real = [([1024, 1024, 701], 2, 0), ([2, 1] * 150, 2, 0), ([20, 9], 2, VOCABULARY)]
        for lengths, spread, size in (([1], 2, 0), ([3], 2, 0), *real, ([2, 2], 90, 0)):
            loss, case = ask(lengths, spread, size)
            overflows = spread > 2 and not np.isfinite(loss)
            cause = "Large logits overflow, as they do in softmax(...).log(). Use log_softmax." if overflows else ""
            expect_close(loss, cross_entropy(*case), student.asked, cause=cause)


@model.check(points=1.25)
def warm_up(student: Student) -> None:
    """warmup_rate rises in a line to its peak, then falls as 1 / sqrt(step)"""
    steps = np.array([1, 2, 200, 399, 400, 401, 3000, 4000, 10**6])

    def formula(
        d_model: int, warmup: int, pick: Any = np.minimum, width: float = -0.5, slope: float = -1.5, first: int = 0
    ) -> Floats:
        return np.log(d_model**width * pick((steps + first) ** -0.5, (steps + first) * warmup**slope))

    for sizes in ((128, 400), (512, 4000), (16, 1)):
        rates = np.array(probes.warmup_rates(student, steps.tolist(), *sizes))
        found = fit(student, np.log(rates), partial(formula, *sizes), RATE)
        held = np.clip(found.expected, found.got.min(), found.got.max())
        if found.causes is None and np.ptp(found.got) and close(found.got, held):
            found = found._replace(causes={"limit": "The rate is held at a floor or a ceiling. Equation 3 has none."})
        found._replace(got=1e6 * rates, expected=1e6 * np.exp(found.expected)).expect("Compare with equation 3.")


@model.check(points=2.5)
def one_update(student: Student) -> None:
    """train_step takes one step down the gradient of its own batch"""
    ids = special_ids(student)
    source, target_in, target_out = (ids.sentences(student.rng, lengths) for lengths in ([2, 4], [3, 1], [3, 1]))
    logits = normal(student, 2, 3, ids.size)
    logits[0] += 9 * (np.arange(ids.size) == target_out[0, :, None])
    update = probes.train_steps(student, logits, [source, target_in, target_out], {"smoothing": 0.4})
    expect(len(update.steps) == 2 and len(update.losses) == 3, f"{student.asked} did not finish")

    def reads_the_batch() -> None:
        fed = [each.tolist() for each in update.inputs]
        message = f"{student.asked} did not run the model on batch.source and batch.target_in"
        cause = "The model must never read target_out, which holds the answers." * (target_out.tolist() in fed)
        expect(fed == [source.tolist(), target_in.tolist()], message, cause=cause)
        cause = Slip("The model is put in eval mode, so it trains without dropout.", 0.5)
        expect(update.training, f"{student.asked} ran the model in eval mode", cause=cause)

    def returns_its_loss() -> None:
        returned, (own, default, of_input) = update.steps[0].returned, update.losses
        number = isinstance(returned, float | np.ndarray) and np.size(returned) == 1
        expect(number, f"{student.asked} gave no number", cause=Slip("The loss is not returned.", 0.6))
        mistakes: dict[str, float] = {Slip("`smoothing` is not passed to the loss.", 0.55): default}
        mistakes |= {Slip("The loss is against target_in. The answers are target_out.", 0): of_input}
        if not close(np.sum(returned), cross_entropy(logits, target_out, ids.pad, 0.4)):
            advice = "Return label_smoothing_loss against target_out, from before the update."
            expect_close(np.sum(returned), own, student.asked, advice=advice, mistakes=mistakes, keeps=0.3)
        if close(np.sum(returned), own) and update.steps[0].gradient.any():
            what = f"against that of the loss that it returned, the gradient of {student.asked}"
            expect_close(100 * update.steps[0].gradient, 100 * update.gradient, what, 1e-3, keeps=0.3)

    def has_its_default() -> None:
        plain = probes.train_steps(student, logits, [source, target_in, target_out], {})
        other = probes.train_steps(student, logits, [source, target_in, target_out], {"smoothing": 0.1})
        same = str([step.returned for step in plain.steps]) == str([step.returned for step in other.steps])
        expect(same, "train_step gave another loss with no smoothing given", cause=Slip("Its default is not 0.1.", 0.8))

    expect_each(
        lambda: expect_optimizer_steps(student, update.steps),
        lambda: expect_own_gradients(student, update.steps),
        reads_the_batch,
        returns_its_loss,
        has_its_default,
    )
    with keeping(0.4):
        batch = [ids.sentences(student.rng, [1024, 140]) for _ in range(3)]
        fed = probes.train_steps(student, normal(student, 2, 1024, ids.size), batch, {}).inputs
        whole = all(map(np.array_equal, fed, batch))
        expect(whole, f"{student.asked} did not run the model on all of a batch of shape (2, 1024)")
