"""train_step, on a stand-in model with one logit for each sentence, and then the trained model."""

from itertools import product
from typing import Any

import numpy as np

from seqlab.data.acceptability import Example, read_split

from ...checking import Slip, Student, close, expect, expect_close, explaining, once
from ...checking.allowances import expect_all, first_that_runs, keeping
from ...checking.properties import earned_by_training, expect_optimizer_steps, expect_own_gradients, other_sentences
from ...probing import Bools, Floats
from ...probing.shared import Step
from .data import read_validation
from .gate import gated
from .losses import AS_COLUMN, LOSSES, STAY_FINITE
from .probes import LOADER, predict, step_on_gpu, train_steps
from .rubric import training

check = gated(training)

LABELS = [(np.arange(32) % period > 0) * 1.0 for period in (3, 2, 5)]
SUMMED = Slip("The loss is summed over the batch, not averaged.", 0.55)
SENTENCES_PER_CALL = 1000
SAMPLE = 1000  # sentences that are asked again, with the weights shuffled


@once
def steps(student: Student) -> list[Step]:
    logits = student.rng.uniform(-2, 2, 32)
    forms = product((LABELS, LABELS[:1]), AS_COLUMN)  # a wrong loss may make the weights NaN in one step
    return first_that_runs(lambda form: train_steps(student, logits, *form), forms)


def candidates(logits: Floats) -> dict[str, float]:
    """The first batch's loss under "", and under each mistake what that gives."""
    means = {cause: loss(1 / (1 + np.exp(-logits.astype(float))), LABELS[0]).mean() for cause, loss in LOSSES.items()}
    means[Slip("It is twice the mean, as when two means or two gradients are added up.", 0.4)] = 2 * means[""]
    return means | {SUMMED: 32 * means[""], Slip("The mean is divided by the batch's size again.", 0.4): means[""] / 32}


@once
def slopes(student: Student) -> dict[str, Floats]:
    """The gradient of each candidate at the first step, by central differences."""
    logits = steps(student)[0].before
    pairs = [(candidates(logits + nudge), candidates(logits - nudge)) for nudge in 1e-4 * np.eye(len(logits))]
    return {cause: np.array([(up[cause] - down[cause]) / 2e-4 for up, down in pairs]) for cause in pairs[0][0]}


def returned(step: Step) -> Any:
    return (
        np.ravel(step.returned)[0]
        if np.size(step.returned) == 1 and np.asarray(step.returned).dtype.kind in "if"
        else np.nan
    )


@check(points=5)
def uses_cross_entropy(student: Student) -> None:
    """train_step's loss is the batch's mean binary cross-entropy"""
    step, advice = steps(student)[0], "The loss is the mean of -log p for the label 1 and -log(1 - p) for the label 0."
    if step.gradient.any() and np.isfinite(step.gradient).all():
        wanted = slopes(student)
        expect_close(step.gradient, wanted[""], f"as its gradient, {student.asked}", 1e-4, advice, wanted)
        logits, labels = np.linspace(-2, 2, 333), (np.arange(333) % 3 > 0) * 1.0
        with keeping(0.4):
            [step, *_] = first_that_runs(lambda column: train_steps(student, logits, [labels], column), AS_COLUMN)
            what, cause = "on 333 sentences, the gradient times 333", "It is not the mean loss in a large batch."
            expect_close(333 * step.gradient, 1 / (1 + np.exp(-logits)) - labels, what, 1e-3, cause=cause)
    else:  # it learns nothing, which the next check is about
        values = candidates(step.before)
        expect_close(returned(step), values[""], student.asked, 1e-4, advice, values)


@check(points=4.5)
def steps_down_the_gradient(student: Student) -> None:
    """train_step learns by one step of the optimizer that it is given"""
    expect_optimizer_steps(student, steps(student))


@check(points=4, backed_by=[steps_down_the_gradient])
def each_step_stands_alone(student: Student) -> None:
    """A step uses the gradient of its own batch only"""
    if len(steps(student)) == 1 and np.isfinite(steps(student)[0].after).all():  # its second call raises
        first_that_runs(lambda column: train_steps(student, np.zeros(32), LABELS, column), AS_COLUMN)
    expect_own_gradients(student, steps(student))


REAL = [uses_cross_entropy, steps_down_the_gradient]


@check(points=2, backed_by=REAL)
def returns_the_loss(student: Student) -> None:
    """train_step returns the loss from before the step"""
    step = steps(student)[0]
    expect(step.returned is not None, f"{student.asked} gave None", cause="It returns nothing: a return is missing.")
    before, after = candidates(step.before), candidates(step.after)
    used = next((cause for cause, slope in slopes(student).items() if close(step.gradient, slope)), "")
    if not close(returned(step), before[""]):  # a wrong loss is charged above, so that one will do here
        mistakes = before | {"The loss is computed again after the step.": after[used]}
        expect_close(returned(step), before[used], student.asked, advice="Return one number.", mistakes=mistakes)


def expect_certainty(student: Student) -> None:
    logits, labels = np.array([200.0, -200, 200, -200]), np.array([1.0, 0, 0, 1])
    [step, *_] = first_that_runs(lambda column: train_steps(student, logits, [labels], column), AS_COLUMN)
    finite = np.isfinite(step.after).all() and (np.isfinite(returned(step)) or np.isnan(returned(steps(student)[0])))
    expect(finite, "with probabilities of 0 and 1, the loss or a weight is NaN or infinite", STAY_FINITE)


def expect_edges(student: Student) -> None:
    step_on_gpu(student, [1, 0])
    with explaining(causes={r"Size\(\[\]\)": "A squeeze() with no dimension also drops the axis of a batch of one."}):
        step_on_gpu(student, [1])


@check(points=2.5, backed_by=REAL)
def survives_certainty(student: Student) -> None:
    """train_step works when a probability is exactly 0 or 1, on a GPU, and with a batch of one"""
    expect_all(student, {expect_edges: 0.5, expect_certainty: 0})


def mcc(probabilities: Floats, labels: Bools) -> float:
    """The correlation of the answers with the labels, or 0 if either is constant."""
    return float(np.nan_to_num(np.corrcoef(probabilities > 0.5, labels)[0, 1]))


def auc(probabilities: Floats, labels: Bools) -> float:
    """The chance that a grammatical sentence gets a higher probability than an ungrammatical one. A tie is half."""
    others, own = np.sort(probabilities[~labels]), probabilities[labels]
    below = np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
    return float(below.sum() / max(1, 2 * len(own) * len(others)))


def answers(student: Student, examples: list[Example], most: int) -> tuple[Floats, Bools]:
    """The trained model's probabilities and the labels, for a random sample: a place in a file can hint at a label."""
    chosen, parts = [examples[index] for index in student.rng.permutation(len(examples))[:most]], []
    for start in range(0, len(chosen), SENTENCES_PER_CALL):
        asked = [sentence for sentence, _ in chosen[start : start + SENTENCES_PER_CALL]]
        parts.append(got := predict(student, asked).ravel())
        expect(len(got) == len(asked), f"{student.asked} gave {len(got)} numbers for {len(asked)} sentences")
        expect(not np.isnan(got).any(), f"{student.asked} gave NaN", "Training has probably diverged: train again.")
        message = f"{student.asked} gave values from {got.min():.4g} to {got.max():.4g}, expected 0 to 1"
        expect(got.min() >= 0 and got.max() <= 1, message, cause="These are not probabilities. End with a sigmoid.")
    return np.concatenate(parts), np.array([label for _, label in chosen], bool)


@check(points=12)
def validation_mcc(student: Student) -> float:
    """The trained model tells grammatical sentences from ungrammatical ones"""
    name, metric, examples = "mcc", mcc, read_validation(student.data)
    found = answers(student, examples, len(examples))
    student.record(accuracy=np.mean((found[0] > 0.5) == found[1]), mcc=mcc(*found))
    if not student.counts("mcc"):
        name, metric, examples = "train_auc", auc, read_split(student.data, "train")
        found = answers(student, examples, 4000)
    given = set(found[0] > 0.5 if name == "mcc" else found[0])
    advice = "Always giving one answer can look accurate, but is useless. Train for longer, or with Adam."
    expect(len(given) > 1, f"the model answers {float(min(given)):g} for every sentence", advice)
    sample = [examples[index] for index in student.rng.permutation(len(examples))[:SAMPLE]]
    others = predict, other_sentences([sentence for sentence, _ in sample])
    return earned_by_training(
        student, name, metric(*found), LOADER, lambda other: metric(*answers(other, sample, SAMPLE)), others
    )
