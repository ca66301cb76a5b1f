"""Checks of predict, against the student's own forward."""

from contextlib import suppress

import numpy as np

from ...checking import Failure, Slip, Student, close, expect, expect_close, explaining, likely, log_softmax, once
from ...checking.allowances import keeping, passes
from ...probing import Floats
from . import probes
from .checks_models import ANY, CNN, RECURRENT, exactly_right
from .probes import CLASSES, Options
from .rubric import models

NAMES = ["Novak", "Kraus", "Sousa"]  # of one length, so that a fault with padding costs nothing here


def endings(logits: Floats) -> dict[str, Floats]:
    """What predict may make of forward's scores. The first is right."""
    right = np.log(logits) if close(logits.sum(-1), np.ones(len(logits))) and logits.min() >= 0 else log_softmax(logits)
    return {
        "": right,
        Slip("These are logits. Apply log_softmax.", 0.1): logits,
        Slip("These are probabilities. Return their logarithms.", 0.2): np.exp(right),
        Slip("That is softmax twice. log_softmax takes the logits.", 0.2): log_softmax(np.exp(right)),
        Slip("It is normalised over the batch. Each row must be a distribution.", 0.1): log_softmax(logits, 0),
    }


def runs(student: Student, options: Options, names: list[str]) -> bool:
    """Whether the student's encoding and forward can take the names. If not, their own checks charge for it."""
    with suppress(Failure):
        return probes.own_logits(student, options, names).shape == (len(names), len(CLASSES))
    return False


@once
def sound(student: Student) -> Options:
    best_first = sorted(RECURRENT[:3] + CNN[:1], key=lambda options: options not in exactly_right(student))
    return next((options for options in best_first if runs(student, options, NAMES)), RECURRENT[0])


def expect_own_scores(student: Student, options: Options, names: list[str], advice: str, cause: str = "") -> None:
    """predict agrees with forward, whichever ending it has, on names that forward scores alike together and alone."""
    if runs(student, options, names):
        distinct, rows = np.unique(names, return_inverse=True)
        logits = probes.own_logits(student, options, names)
        alone = runs(student, options, names[:1]) and probes.own_logits(student, options, distinct.tolist(), True)[rows]
        got, wanted = probes.predict(student, options, names), endings(logits)
        if (alone is False or close(alone, logits)) and not any(close(got, each) for each in wanted.values()):
            if any(close(np.sort(got, None), np.sort(each, None)) for each in wanted.values()):
                cause = Slip("The rows are not in the order of the names: row i belongs to names[i].", 0.1)
            expect_close(got, wanted[""], student.asked, advice=advice, cause=cause)


def expect_small_probabilities(student: Student, options: Options) -> None:
    """A trained model's logits lie far apart. These are 60 apart, where a float32 still holds every probability."""
    logits, usual = probes.own_logits(student, options, NAMES), probes.predict(student, options, NAMES)
    if close(usual, log_softmax(logits)) and np.ptp(logits) > 0.1:
        factor = float(60 / np.ptp(logits))
        got, wanted = probes.predict_confidently(student, options, NAMES, factor), log_softmax(factor * logits)
        if not close(got, usual) and not close(got, factor * logits, 1e-3):  # it skips forward, or forward normalises
            floored = got.shape == wanted.shape and close(got[wanted > -2], wanted[wanted > -2], 1e-2)
            cause = "Small probabilities are rounded or have a floor. Use log_softmax, with nothing added." * floored
            expect_close(got, wanted, student.asked, 1e-3, cause=cause)


@models.check(points=2.5, backed_by=ANY)
def log_probabilities(student: Student) -> None:
    """predict gives forward's scores as log-probabilities, a row for each name"""
    options, alone = sound(student), {}
    with suppress(Failure):
        alone = endings(probes.own_logits(student, options, NAMES, singly=True))
    with keeping(0.5):  # what fails here is not predict, and has a check of its own
        logits = probes.own_logits(student, options, NAMES)
    got = probes.predict(student, options, NAMES)
    expect(logits.ndim == 2, f"{student.asked} can't be judged: forward gave shape {logits.shape}")
    wanted = endings(logits)
    if not (alone and close(got, alone[""])) and not close(got, log_softmax(logits)):
        advice, cause = "Row i is log_softmax of forward's scores for names[i].", likely(got, alone)
        expect_close(got, wanted[""], student.asked, 1e-4, advice, wanted, cause=cause)
    expect_own_scores(student, options, ["Novak", "Li", "Murphy"], "Encode all the names with str_to_tensor.")


@models.check(points=1.5, backed_by=[log_probabilities])
def names_as_written(student: Student) -> None:
    """predict takes names with accents, or with no Latin letters"""
    cause = "The names do not all go through unicode_to_ascii. One that becomes empty still has its row."
    with explaining(causes={"KeyError|substring not found|is not in list": cause}):
        for names in (["Dvořák", "Nguyễn"], ["Day-Lewis", "Mac-Neill"], ["이즈비키", "Иван"]):
            expect_own_scores(student, sound(student), names, "Pass each name through unicode_to_ascii.")


@models.check(points=1.5, backed_by=[log_probabilities])
def uses_input_length(student: Student) -> None:
    """predict cuts and pads names to the model's input_length"""
    cause = "The names are not cut and padded to self.input_length as str_to_tensor does it."
    for options in (sound(student) | {"input_length": 4}, CNN[0] | {"input_length": 12}):
        expect_own_scores(student, options, ["Kowalski", "Virtanen"], "Pass input_length on.", cause)


@models.check(points=1.5, backed_by=[log_probabilities])
def any_names_and_device(student: Student) -> None:
    """predict takes one name or a thousand, of any lengths, keeps small probabilities, and runs on a GPU"""
    mixed = ["Murphy", "O", "Featherstonehaugh of the Mac an Bhaird", "Abe"]
    for names in (["Li"], mixed, [NAMES[index] for index in student.rng.integers(3, size=1100)]):
        expect_own_scores(student, sound(student), names, "Row i belongs to names[i], however many there are.")
    if runs(student, sound(student), NAMES):
        expect_small_probabilities(student, sound(student))
    if passes(probes.forward_on_gpu, student, sound(student)):  # if not, another check charges for it
        with keeping(0.2):
            probes.predict_on_gpu(student, sound(student))
