"""accuracy and validation_loss, on a stand-in model whose probabilities the check chooses."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...checking import Failure, Slip, Student, close, expect, expect_close
from ...checking.allowances import expect_all, first_that_runs, keeping, passes
from ...probing import Floats
from . import losses
from .gate import gated
from .probes import Measured, measure
from .rubric import evaluation

check = gated(evaluation)

ACCURACY, LOSS = "accuracy", "validation_loss"
PERCENT = Slip("That is a percentage. Return a share from 0 to 1.", 0.35)


def measured(student: Student, function: str, p: ArrayLike, labels: ArrayLike, batch_size: int) -> Measured:
    arguments = function, np.array(p, float), np.array(labels, float), batch_size
    return first_that_runs(lambda column: measure(student, *arguments, column), losses.AS_COLUMN)


def judged(student: Student, count: int, batch_size: int) -> tuple[Floats, Floats]:
    """Probabilities and labels. The first batch is judged best and the last worst, and most labels are 1."""
    good, bad, place = [0.8, 0.85, 0.95], [0.05, 0.1, 0.2], np.arange(count)
    of_label = np.where(
        student.rng.random(count) < 0.6, student.rng.choice(good, count), student.rng.choice(bad, count)
    )
    of_label[:batch_size], of_label[(count - 1) // batch_size * batch_size + 1 :] = 0.9, 0.15
    of_label[(count - 1) // batch_size * batch_size] = 0.8
    labels = (place % 3 > 0) * 1.0
    return np.where(labels, of_label, 1 - of_label), labels


def terms(function: str, p: Floats, labels: Floats) -> dict[str, Any]:
    """Each sentence's share in the answer: under "" the right one, and under each mistake what that gives."""
    if function == LOSS:
        return {cause: loss(p, labels) for cause, loss in losses.LOSSES.items()}
    pairs = np.where(p > 0.5, labels.mean(), 1 - labels.mean())  # the share of all the labels that an answer equals
    return {
        "": (p > 0.5) == labels,
        "That is the share of wrong answers: a comparison is the wrong way round.": (p > 0.5) != labels,
        "Only sentences with the label 1 can count as correct. The 0s count as well.": (p > 0.5) * labels,
        "Every sentence is called grammatical: look for a threshold of 0 or a second sigmoid.": labels,
        "Every sentence is called ungrammatical: look for int() or an argmax over one number.": 1 - labels,
        "That is the share of sentences that are called grammatical. The labels are not used.": p > 0.5,
        "It is 0 although some answers are correct, as with no threshold, or with //.": 0 * p,
        "A (B, 1) is compared with a (B,), so each answer is compared with every label.": len(p) * pairs,
        "A (B, 1) is compared with a (B,), and all the pairs are averaged.": pairs,
    }


def totals(values: Floats, size: int) -> dict[str, float]:
    """The mean of `values` under "", and under each mistake what that makes of them in batches of `size`."""
    batches = np.split(values, range(size, len(values), size))
    means, count = np.array([batch.mean() for batch in batches]), len(values)
    return {
        "": values.mean(),
        PERCENT: 100 * values.mean(),
        Slip("The result is rounded. Return it as it is.", 0.6): values.mean().round(2),
        Slip("The result is rounded to three places. Return it as it is.", 0.6): values.mean().round(3),
        "The division is rounded down, as by // or int().": np.floor(values.mean()),
        "That is the sum. Divide by the number of sentences.": values.sum(),
        "That is the mean of the batches' means, in which a smaller last batch counts too much.": means.mean(),
        "The sum over the sentences is divided by the number of batches.": values.sum() / len(batches),
        "The last batch is counted as a full one, but it is smaller.": values.sum() / len(batches) / size,
        "Each batch's mean is counted batch_size times, but the last batch is smaller.": size * means.sum() / count,
        "Each batch is averaged, and then their sum is divided by the number of sentences.": means.sum() / count,
        "The batches' means are added up, and never divided.": means.sum(),
        "Only the last batch counts. Add up over every batch.": means[-1],
        "The total is replaced in each batch, not added to. Add up over every batch.": batches[-1].sum() / count,
        "Only the first batch counts, as with a return inside the loop.": means[0],
        "Only the first batch is added up, as with a return inside the loop.": batches[0].sum() / count,
        "The count is replaced in each batch, not added to.": values.sum() / len(batches[-1]),
        "The count overflows at 256: it is kept in a uint8.": values.sum() % 256 / count,
        "The smaller last batch is left out.": values[: max(size, count // size * size)].mean(),
    }


def expect_terms(function: str, student: Student) -> None:
    """Within one batch, each sentence counts as it should. How the total is scaled is charged elsewhere."""
    p = np.array([[0.9, 0.2, 0.7, 0.3, 0.1, 0.8, 0.4], [0.9, 0.8, 0.4, 0.3, 0.35, 0.2, 0.1]]) + student.rng.uniform(
        -0.04, 0.04, (2, 7)
    )
    labels = np.array([[1.0, 0, 1, 1, 0, 1, 1], [0, 1, 1, 1, 0, 1, 1]])
    got = [measured(student, function, *row, 7).value for row in zip(p, labels, strict=True)]
    tables = [terms(function, *row) for row in zip(p, labels, strict=True)]
    means = {cause: np.array([np.mean(table[cause]) for table in tables]) for cause in tables[0]}
    fitting = [cause for cause in means for scale in (1, 100, 7, 1 / 7) if close(got, scale * means[cause])]
    fitting += [""] * close(got, means[""], 0.0051)  # rounded
    shown = f"{function} for the probabilities {p[1].round(2).tolist()} and the labels {labels[1].astype(int).tolist()}"
    expect("" in fitting, f"{shown} gave {got[1]:.4g}, expected {means[''][1]:.4g}", cause=[*fitting, ""][0])


def expect_mean(function: str, shapes: list[tuple[int, int]], percent_allowed: bool, student: Student) -> None:
    """The batches are put together correctly. If the terms are wrong, the student's own batches stand for them."""
    sound = passes(expect_terms, function, student)
    for count, size in shapes if sound else shapes[:1]:
        p, labels = judged(student, count, size)
        if sound:
            values = terms(function, p, labels)[""].astype(float)
        else:
            p = p.round() if function == ACCURACY else p  # then no threshold is needed
            parts = [slice(start, start + size) for start in range(0, count, size)]
            own = [measured(student, function, p[part], labels[part], size).value for part in parts]
            expect(np.ptp(own) > 0, f"{function} gives {own[0]:.4g} for good and bad batches alike")
            values = np.repeat(own, size)[:count]
        (got, calls, *_), wanted = measured(student, function, p, labels, size), totals(values, size)
        expect(calls, f"{student.asked} never calls the model")
        cause = "Some batches are never given to the model." * (1 < len(calls) < count // size)
        if not (percent_allowed and close(got, wanted[PERCENT])):
            with keeping(0.2 if count > 100 else 0):
                advice, mistakes = "Add up over all the sentences, and divide once.", None if cause else wanted
                expect_close(got, wanted[""], student.asked, 1e-4, advice, mistakes, cause=cause)


def expect_no_gradients(function: str, student: Student) -> None:
    p, labels = judged(student, 8, 4)
    seen = measured(student, function, p, labels, 4)
    expect(seen.tracked, f"{student.asked} never calls the model")
    cause = f"{function} calls the model outside torch.no_grad(). Neither eval() nor detach() stops the recording."
    expect(not any(seen.tracked), f"{student.asked} records gradients", cause=cause)
    cause = "Gradients stay switched off, so training can't go on. Use a `with` block or a decorator."
    expect(seen.can_learn, f"after {student.asked} no gradients are recorded", cause=cause)
    expect_close(seen.weights, p, f"after {student.asked} the model's weights", cause="It changes the model's weights.")


def expect_edges(function: str, student: Student) -> None:
    p, labels = judged(student, 8, 4)
    measure(student, function, p, labels, 4, gpu=True)
    measure(student, function, p[:5], labels[:5], 4)
    try:
        measure(student, function, np.array([0.0, 1, 0, 1]), np.array([0.0, 1, 1, 0]), 4)
    except Failure as failure:
        if "NaN or infinity" in failure.message:
            failure.message += ", for probabilities of exactly 0 and 1"
            failure.advice = losses.STAY_FINITE
        raise


def expect_threshold(student: Student) -> None:
    low, high, *near = (measured(student, ACCURACY, [p, p], [1, 1], 2).value for p in (0, 1, 0.499999, 0.500001, 0.5))
    expect(low != high, "accuracy is the same for the probabilities 0 and 1", "Compare each probability with 0.5.")
    expect(near[:2] == [low, high], "accuracy is the same for 0.499999 and 0.500001", cause="The threshold is not 0.5.")
    cause = Slip("Exactly 0.5 is treated as grammatical, but it is not above 0.5.", 0.55)
    expect(near[2] == low, f"accuracy for the probability 0.5 and the label 1 is {near[2]:g}", cause=cause)


def expect_weights(student: Student, function: str) -> None:
    even, uneven = [(35, 7), (4000, 8), (1024, 512)], [(31, 7), (1043, 32)]
    mean = partial(expect_mean, function)
    expect_all(student, {partial(mean, uneven, True): 0.15, partial(mean, even, False): 0})


@check(points=4)
def share_of_right_labels(student: Student) -> None:
    """accuracy counts the sentences whose answer equals their label. Only a probability above 0.5 means 1"""
    expect_all(student, {expect_threshold: 0.3, partial(expect_terms, ACCURACY): 0})


@check(points=4.25)
def accuracy_weighs_sentences_alike(student: Student) -> None:
    """accuracy is a share, from 0 to 1, in which every sentence of every batch counts the same"""
    expect_weights(student, ACCURACY)


@check(points=1.75, backed_by=[share_of_right_labels, accuracy_weighs_sentences_alike])
def accuracy_without_gradients(student: Student) -> None:
    """accuracy computes no gradients, and runs on a GPU and with a batch of one"""
    expect_all(student, {partial(expect_edges, ACCURACY): 0.4, partial(expect_no_gradients, ACCURACY): 0})


@check(points=4)
def loss_is_cross_entropy(student: Student) -> None:
    """validation_loss measures the negative log-probability of the right labels"""
    expect_terms(LOSS, student)


@check(points=4.25)
def loss_weighs_sentences_alike(student: Student) -> None:
    """validation_loss is a mean in which every sentence of every batch counts the same"""
    expect_weights(student, LOSS)


@check(points=1.75, backed_by=[loss_is_cross_entropy, loss_weighs_sentences_alike])
def loss_without_gradients(student: Student) -> None:
    """validation_loss computes no gradients, and runs on a GPU, with a batch of one, and at 0 and 1"""
    expect_all(student, {partial(expect_edges, LOSS): 0.4, partial(expect_no_gradients, LOSS): 0})
