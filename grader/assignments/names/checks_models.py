"""Checks of NameClassifier: untrained, with random parameters, in eval mode.

The inputs are the grader's own, so that a fault in str_to_tensor costs nothing here. A model that can't run is charged
by the first check of its kind, and the other checks judge the models that can.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from ...checking import Failure, Student, close, expect, expect_shape, explaining, once, properties
from ...probing import Floats
from . import probes
from .grids import VOCABULARY
from .probes import BATCH, CLASSES, Layer, Options, forward
from .rubric import models

RECURRENT: list[Options] = [
    {"model": model, "hidden_layer_size": 24, "num_layers": depth}
    for depth in (1, 2)
    for model in ("rnn", "gru", "lstm")
]
CNN: list[Options] = [{"model": "cnn", "hidden_layer_size": 24, "num_layers": depth} for depth in (1, 2)]
ROWS = "forward does not give one row of scores for each name."
AXES = "x is (length, batch, vocabulary). nn.Conv1d takes (batch, channels, length): permute, and don't reshape."


def expect_scores(student: Student, options: Options, grid: list[str], exact: bool = False) -> None:
    with explaining(causes={"expected a tensor": "forward returns something else than the logits alone."}):
        scores, shape = forward(student, options, grid, exact=exact), (len(grid), len(CLASSES))
    expect_shape(scores, shape, student.asked, AXES, cause="" if scores.size == np.prod(shape) else ROWS)


def scoring(student: Student, exact: bool) -> Iterator[Options]:
    for options in RECURRENT + CNN:
        with suppress(Failure):
            expect_scores(student, options, BATCH, exact)
            yield options


@once
def runnable(student: Student) -> list[Options]:
    return list(scoring(student, exact=False))


@once
def exactly_right(student: Student) -> list[Options]:
    return list(scoring(student, exact=True))


def running(student: Student, family: list[Options]) -> list[Options]:
    """Those of `family` that run. If none does, it fails as the first one does."""
    if not (found := [options for options in family if options in runnable(student)]):
        expect_scores(student, family[0], BATCH)
    return found


def for_each(family: Iterable[Options], test: Callable[[Options], object]) -> None:
    """Fail as the first model that fails does, but keep some points if models of other kinds pass."""
    failed: dict[str, Failure] = {}
    kinds = set()
    for options in family:
        kinds.add(kind := options["model"])
        try:
            test(options)
        except Failure as failure:
            failed.setdefault(kind, failure)
    for first in failed.values():
        first.keeps = max(first.keeps, 0.5 * (1 - len(failed) / len(kinds)))
        raise first


def layers_of(student: Student, family: list[Options], **changes: int) -> Iterator[tuple[Options, list[Layer]]]:
    """The layers of each kind of model. Of a kind that never runs, those that __init__ makes count."""
    for base in (options for options in family if options["num_layers"] == 1):
        yield base | changes, probes.structure(student, base | changes, base in runnable(student))


def expect_size(student: Student, family: list[Options]) -> None:
    for size, depth in ((7, 2), (1, 1), (300, 1)):
        depth = depth if family[-1] in runnable(student) else 1
        for _, found in layers_of(student, family, hidden_layer_size=size, num_layers=depth):
            sizes = sorted({layer.size for layer in found})
            cause = "`hidden_layer_size` is ignored or changed: it is the size of every layer." * bool(sizes)
            expect(sizes == [size], f"{student.asked} uses layers of size {sizes}, expected {size}", cause=cause)


def expect_depth(student: Student, family: list[Options]) -> None:
    for depth in (2, 1, 5):
        for options, found in layers_of(student, family, num_layers=depth):
            if len(found) != depth:
                message = f"{student.asked} uses {len(found)} layers, expected {depth}"
                cause = "`num_layers` is ignored or miscounted, or some layers are left out of forward." * bool(found)
                # One layer in several places is charged by layers_train.
                expect(found and runnable(student) and probes.learning(student, options).repeated, message, cause=cause)


def matters(student: Student, options: Options, grid: list[str], row: int, place: int) -> bool:
    """Whether a name's scores change with its letter at this place."""
    other = [*grid[:row], f"{grid[row][:place]}x{grid[row][place + 1 :]}", *grid[row + 1 :]]
    changed, scores = forward(student, options, other), forward(student, options, grid)
    expect_shape(scores, (len(grid), len(CLASSES)), student.asked, cause=ROWS)
    return changed.shape != scores.shape or not close(changed[row], scores[row], 1e-6)


def noisy_scores(student: Student, options: Options, grid: Iterable[str]) -> Floats:
    return forward(student, options, list(map(str, grid)), noisy=True)


def expect_own_name(student: Student, options: Options) -> None:
    with explaining(AXES):
        properties.expect_independent_rows(student, lambda rows: forward(student, options, [BATCH[i] for i in rows]), 3)
    for row, place in ((2, 0), (2, 3), (2, 5), (1, 0), (1, 1)):
        seen, cause = matters(student, options, BATCH, row, place), "Part of the name is not read."
        message = f"{student.asked} gives {BATCH[row]!r} the same scores with another letter at position {place}"
        expect(seen, message, "Take a recurrent state at the name's end, and all of a CNN's positions.", cause=cause)


def expect_reading(student: Student, options: Options) -> None:
    """A model that does not read its name can't stop reading at the right place."""
    if not matters(student, options, BATCH, 2, 3):
        expect_own_name(student, options)


@models.check(points=2.5)
def recurrent_kind(student: Student) -> None:
    """model chooses between nn.RNN, nn.GRU and nn.LSTM"""

    def test(options: Options) -> None:
        kinds = sorted({layer.kind for _, found in layers_of(student, [options]) for layer in found})
        message = f"{student.asked} uses {' and '.join(kinds) or 'no recurrent layer'}, expected {options['model']}"
        expect(kinds == [options["model"]], message, cause="`model` is ignored or mixed up." * bool(kinds))

    for_each(RECURRENT[:3], test)


@models.check(points=1)
def recurrent_size(student: Student) -> None:
    """hidden_layer_size is the number of units in each recurrent layer"""
    expect_size(student, RECURRENT)


@models.check(points=2)
def recurrent_depth(student: Student) -> None:
    """num_layers recurrent layers lie between the input and the output"""
    expect_depth(student, RECURRENT)


@models.check(points=2.5)
def recurrent_reads_its_own_name(student: Student) -> None:
    """A recurrent model's scores depend on all of a name, and on no other name"""
    for_each(running(student, RECURRENT), lambda options: expect_own_name(student, options))


READS = [recurrent_kind, recurrent_reads_its_own_name]


@models.check(points=2, backed_by=READS)
def recurrent_shape(student: Student) -> None:
    """rnn, gru and lstm take (length, batch, vocabulary) to (batch, classes)"""
    for options in RECURRENT:
        expect_scores(student, options, BATCH, exact=True)


@models.check(points=4, backed_by=READS)
def padding_changes_nothing(student: Student) -> None:
    """A longer name in the batch doesn't change a name's scores"""
    advice = "A recurrent layer runs on over the padding. Take each name's state at its own end, the $."

    def test(options: Options) -> None:
        expect_reading(student, options)
        for run in (
            lambda extra: forward(student, options, ["Li$" + "_" * extra, "Ab" + "e" * extra + "$"])[:1],
            lambda extra: forward(student, options, ["Li$" + "_" * extra, "O$_" + "_" * extra]),  # by input_length
        ):
            properties.expect_padding_ignored(student, run, advice)

    for_each(running(student, RECURRENT), test)


@models.check(points=1, backed_by=READS)
def reads_a_cut_name(student: Student) -> None:
    """A name that input_length cut off before its $ is read to its last letter"""
    with suppress(Failure):
        if probes.str_to_tensor(student, ["Kowalski", "Li"], input_length=4)[0][3:, :1, -1:].any():
            return  # this student's names always keep their $

    def test(options: Options) -> None:
        expect_reading(student, options)
        for grid in (["Li$_", "Kowa"], ["Diaz", "Kowa"], ["Li$" + "_" * 17, VOCABULARY[:20]]):
            cut = options | {"input_length": len(grid[0])}
            for place in (len(grid[0]) - 2, len(grid[0]) - 1):
                seen, cause = matters(student, cut, grid, 1, place), "A name that has no $ is not read to its end."
                message = f"{student.asked} gives {grid[1]!r} the same scores with another letter at position {place}"
                expect(seen, message, "Read the state at the last position that is not padding.", cause=cause)

    for_each(running(student, RECURRENT)[:3], test)


@models.check(points=1.5)
def cnn_filters(student: Student) -> None:
    """cnn has nn.Conv1d layers of width 3, with hidden_layer_size channels"""
    for _, found in layers_of(student, CNN):
        widths = sorted({layer.width for layer in found if layer.kind == "cnn"})
        expect(widths, f"{student.asked} uses no nn.Conv1d that is wider than 1")
        expect(widths == [3], f"{student.asked} has filters of width {widths}", cause="The kernel_size is not 3.")
    expect_size(student, CNN)


@models.check(points=1.5)
def cnn_depth(student: Student) -> None:
    """num_layers convolutions lie between the input and the output"""
    expect_depth(student, CNN)


@models.check(points=2)
def cnn_reads_its_own_name(student: Student) -> None:
    """The CNN's scores depend on each position of a name, and on no other name"""
    for options in running(student, CNN):
        expect_own_name(student, options)
        scores = forward(student, options, ["aaaaaLiaaaaaaa$", "aaaaaaaLiaaaaa$"])
        cause = "The positions are pooled or summed. The linear layer takes all of them, flattened."
        expect(not close(scores[:1], scores[1:], 1e-5), f"{student.asked} gave two equal rows", cause=cause, keeps=0.2)


CONVOLVES = [cnn_filters, cnn_depth, cnn_reads_its_own_name]


@models.check(points=1.5, backed_by=CONVOLVES)
def cnn_shape(student: Student) -> None:
    """cnn takes (input_length, batch, vocabulary) to (batch, classes), for any input_length"""
    for options in CNN:
        expect_scores(student, options, BATCH, exact=True)
    for length, depth in ((12, 2), (58, 1), (3, 1), (2, 3), (1, 1)):
        expect_scores(student, CNN[0] | {"input_length": length, "num_layers": depth}, ["$".ljust(length, "_")] * 2)


@models.check(points=2, backed_by=CONVOLVES)
def cnn_is_nonlinear(student: Student) -> None:
    """Each convolution is followed by a nonlinearity"""
    for options in running(student, CNN):
        bends = probes.bends(student, options)
        expect(bends, f"{student.asked} runs no convolution")
        for number, bend in enumerate(bends, 1):
            message = f"in {student.asked}, what follows convolution {number} of {len(bends)} is linear in its output"
            cause = "A convolution has no nonlinearity, such as ReLU, after it."
            expect(bend > 1e-4, message, cause=cause, keeps=0.25 * (options != CNN[0]))


ANY = READS + CONVOLVES


@models.check(points=2, backed_by=ANY)
def returns_logits(student: Student) -> None:
    """forward returns logits"""
    for options in running(student, RECURRENT[:3] + CNN[:1]):
        properties.expect_logits(student, forward(student, options, [*BATCH, "Abe$___"]))
        scores = forward(student, options, BATCH, spread=30)  # weights this large set true logits far apart
        message = f"however large its weights, {student.asked} stays from {scores.min():.3g} to {scores.max():.3g}"
        cause = "The scores are bounded, as by a tanh or by softmax twice. Return the linear layer's logits."
        expect(np.ptp(scores, axis=-1).max() > 2.01, message, cause=cause)


@models.check(points=2, backed_by=ANY)
def layers_train(student: Student) -> None:
    """An optimizer would train every layer"""
    for options in running(student, RECURRENT + CNN):
        found = probes.learning(student, options | {"num_layers": 3} if options["num_layers"] > 1 else options)
        with explaining("The linear layer reads the last layer's state, in each direction that there is."):
            properties.expect_layers_train(student, found, spare_allowed=True)


@models.check(points=1, backed_by=ANY)
def repeatable(student: Student) -> None:
    """In eval mode, the same names get the same scores"""
    for options in running(student, RECURRENT + CNN):
        properties.expect_repeatable(student, partial(noisy_scores, student, options), np.array(BATCH))


@models.check(points=0.75, backed_by=ANY)
def any_batch(student: Student) -> None:
    """forward takes one name, an empty name, a long name and a large batch"""
    for options in running(student, RECURRENT[:3] + CNN[:1]):
        for grid in (["Li$"], ["$", "$"], ["$__", "Li$", "O$_"], 90 * BATCH):
            expect_scores(student, options, grid, exact=options in exactly_right(student))
        if options["model"] != "cnn" and matters(student, options, BATCH, 2, 5):
            seen, cause = matters(student, options, ["a" * 100 + "$"] * 2, 1, 99), "A long name is not read to its end."
            expect(seen, f"{student.asked} ignores the last of 100 letters", cause=cause)


@models.check(points=0.75, backed_by=ANY)
def follows_the_device(student: Student) -> None:
    """forward runs on a GPU"""
    for options in running(student, RECURRENT + CNN):
        if not probes.learning(student, options).unregistered:  # those stay behind, and are charged for already
            probes.forward_on_gpu(student, options)
