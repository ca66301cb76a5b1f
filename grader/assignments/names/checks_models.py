"""Checks of NameClassifier: untrained, with random parameters, in eval mode.

The inputs are the grader's own, so that a fault in str_to_tensor costs nothing here. A model that can't run is charged
by the check of its scores, and the other checks judge the models that can.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import product

import numpy as np

from ...checking import (
    Failure,
    Slip,
    Student,
    close,
    expect,
    expect_close,
    expect_each,
    expect_shape,
    explaining,
    once,
    properties,
)
from ...checking.allowances import keeping, passes
from ...probing import Floats
from ...probing.probe import short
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
    with explaining(causes={"expected a tensor": "forward returns something other than the logits alone."}):
        scores, shape = forward(student, options, grid, exact=exact), (len(grid), len(CLASSES))
    expect_shape(scores, shape, student.asked, AXES, cause="" if scores.size == np.prod(shape) else ROWS)


@once
def runnable(student: Student) -> list[Options]:
    return [options for options in RECURRENT + CNN if passes(expect_scores, student, options, BATCH)]


@once
def exactly_right(student: Student) -> list[Options]:
    return [options for options in RECURRENT + CNN if passes(expect_scores, student, options, BATCH, exact=True)]


def running(student: Student, family: list[Options]) -> list[Options]:
    """Those of `family` that run. If none does, it fails as the first one does."""
    if not (found := [options for options in family if options in runnable(student)]):
        expect_scores(student, family[0], BATCH)
    return found


def layers_of(student: Student, base: Options, **changes: int) -> list[Layer]:
    """The layers that a model uses. Of one that can't run, those that __init__ makes count."""
    tried = base | {"num_layers": min(2, changes.get("num_layers", 1))}
    return probes.structure(student, base | changes, tried in runnable(student))


def expect_layers(student: Student, bases: list[Options]) -> None:
    """The layers are of the kind, size and number that the arguments ask for."""
    found = [(base, layers_of(student, base), student.asked) for base in bases]
    wanted = "convolution" if bases[0] in CNN else "recurrent layer"
    expect(any(layers for _, layers, _ in found), f"{student.asked} uses no {wanted} of torch.nn")

    @keeping(0.3)
    def kind() -> None:
        for base, layers, asked in found:
            kinds, widths = sorted({layer.kind for layer in layers}), {layer.width for layer in layers} - {0, 3}
            message = f"{asked} uses {' and '.join(kinds) or 'no such layer'}, expected {base['model']}"
            expect(kinds == [base["model"]], message, cause="`model` is ignored or mixed up." * bool(kinds))
            expect(not widths, f"{asked} has filters of width {widths}", cause="The kernel_size is not 3.")

    @keeping(0.35)
    def size() -> None:
        for base, (size, depth) in product(bases, [(7, 2), (1, 1), (520, 1)]):
            sizes = {layer.size for layer in layers_of(student, base, hidden_layer_size=size, num_layers=depth)}
            cause = "`hidden_layer_size` is ignored or changed: it is the size of every layer."
            expect(sizes <= {size}, f"{student.asked} uses layers of size {sizes}, expected {size}", cause=cause)

    @keeping(0.35)
    def depth() -> None:
        for base, depth in product([base for base, layers, _ in found if layers], (2, 1, 9)):
            if (count := len(layers_of(student, base, num_layers=depth))) != depth:
                message = f"{student.asked} uses {count} layers, expected {depth}"
                cause = "`num_layers` is ignored or miscounted, or some layers are left out of forward."
                repeated = base in runnable(student) and probes.learning(student, base | {"num_layers": depth}).repeated
                expect(repeated, message, cause=cause)  # one layer in several places has a check of its own

    expect_each(kind, size, depth)


def expect_read(student: Student, options: Options, name: str, places: Sequence[int], cause: str) -> None:
    """The scores of `name` change with the letter at each of these places."""
    others = [f"{name[:place]}x{name[place + 1 :]}" for place in places]
    scores = forward(student, options, ["Li$".ljust(len(name), "_"), name, *others])
    expect_shape(scores, (len(others) + 2, len(CLASSES)), student.asked, cause=ROWS)
    for other, row in zip(others, scores[2:], strict=True):
        advice = "Take a recurrent state at the last position that is not padding, and all of a CNN's positions."
        message = f"{student.asked} gives the same scores to {short(name)} and {short(other)}"
        expect(not close(row, scores[1], 1e-6), message, advice, cause=cause)


def expect_own_name(student: Student, options: Options) -> None:
    with explaining(AXES):
        properties.expect_independent_rows(student, lambda rows: forward(student, options, [BATCH[i] for i in rows]), 3)
    expect_read(student, options, "Novak$_", range(5), "Part of the name is not read.")


@once
def readers(student: Student) -> list[Options]:
    return [options for options in running(student, RECURRENT) if passes(expect_own_name, student, options)]


def expect_form(student: Student, family: list[Options]) -> None:
    for options in (options for options in family if options not in exactly_right(student)):
        with keeping(0.55 if options in runnable(student) else 0.2):
            expect_scores(student, options, BATCH, exact=True)


@models.check(points=3.25)
def recurrent_kind(student: Student) -> None:
    """rnn, gru and lstm have num_layers of nn.RNN, nn.GRU or nn.LSTM, with hidden_layer_size units"""
    expect_layers(student, RECURRENT[:3])


@models.check(points=3.5)
def recurrent_reads_its_own_name(student: Student) -> None:
    """A recurrent model gives each name a row of scores, which depend on all of that name and on no other"""
    others = [options for options in running(student, RECURRENT) if options not in readers(student)]

    def hidden_state() -> None:
        if RECURRENT[2] in runnable(student) and probes.reads_only_the_cell(student, RECURRENT[2]):
            cause = Slip("The LSTM's cell state is read. Of its pair (h, c), the linear layer takes h.", 0.5)
            raise Failure(f"the scores of {student.asked} do not depend on the LSTM's output", cause=cause)

    unread = [partial(expect_own_name, student, each) for each in others[:1]]
    expect_each(*unread, lambda: expect_form(student, RECURRENT), hidden_state)


@models.check(points=4.5, backed_by=[recurrent_kind, recurrent_reads_its_own_name])
def padding_changes_nothing(student: Student) -> None:
    """A recurrent model reads a name's state at its end, whether padding follows or input_length cut it off"""
    advice = "A recurrent layer runs on over the padding. Take each name's state at its own end, the $."
    if not readers(student):  # a model that does not read its name can't stop at the right place
        with keeping(0.5):
            expect_own_name(student, running(student, RECURRENT)[0])

    def padded(options: Options, extra: int) -> Floats:
        other = "O$_" + "_" * extra if options["num_layers"] > 1 else "Ab" + "e" * extra + "$"  # or a longer name
        return forward(student, options, ["Li$" + "_" * extra, other])[:1]

    def padding() -> None:
        for options in readers(student):
            properties.expect_padding_ignored(student, partial(padded, options), advice)

    @keeping(0.55)
    def cut() -> None:
        with suppress(Failure):
            if probes.str_to_tensor(student, ["Kowalski", "Li"], input_length=4)[0][3:, :1, -1:].any():
                return  # this student's names always keep their $
        for options, name in product(readers(student)[:3], ["Kowa", VOCABULARY[:20]]):
            places, cause = [len(name) - 2, len(name) - 1], "A name that has no $ is not read to its end."
            expect_read(student, options | {"input_length": len(name)}, name, places, cause)

    expect_each(padding, cut)


@models.check(points=2.5)
def cnn_filters(student: Student) -> None:
    """cnn has num_layers of nn.Conv1d, 3 wide, with hidden_layer_size channels"""
    expect_layers(student, CNN[:1])


@models.check(points=3.75)
def cnn_reads_its_own_name(student: Student) -> None:
    """cnn scores each name from all its positions, with a nonlinearity after each convolution, at any input_length"""
    family = running(student, CNN)
    expect(probes.bends(student, family[0]), f"{student.asked} runs no convolution")

    @keeping(0.05)
    def positions() -> None:
        for options in family:
            expect_own_name(student, options)
            scores = forward(student, options, ["aaaaaLiaaaaaaa$", "aaaaaaaLiaaaaa$"])
            cause = Slip("The positions are pooled or summed. The linear layer takes all of them, flattened.", 0.2)
            expect(not close(scores[:1], scores[1:], 1e-5), f"{student.asked} gave two equal rows", cause=cause)

    def nonlinear() -> None:
        for options in family:
            for number, bend in enumerate(probes.bends(student, options), 1):
                message = f"in {student.asked}, what follows convolution {number} is linear in its output"
                cause = "A convolution has no nonlinearity, such as ReLU, after it."
                expect(bend > 1e-4, message, cause=cause, keeps=0.3 if options == CNN[0] else 0.5)

    def shapes() -> None:
        expect_form(student, CNN)
        with keeping(0.55):
            for length, depth in ((12, 2), (58, 1), (3, 1), (2, 3), (1, 1)):
                options = CNN[0] | {"input_length": length, "num_layers": depth}
                expect_scores(student, options, ["$".ljust(length, "_")] * 2)

    expect_each(positions, nonlinear, shapes)


def expect_long_names(student: Student, options: Options) -> None:
    expect_read(student, options, "a" * 300 + "$", [299], "A long name is not read to its end.")
    if all(probes.reached(student, options, "Novak$")):
        found = probes.reached(student, options, VOCABULARY[:35] + "$")
        cause = "Part of a long name is dropped or detached, so nothing is learned from it."
        expect(all(found), f"{student.asked} reaches {sum(found)} of {len(found)} positions", cause=cause)


ANY = [recurrent_kind, recurrent_reads_its_own_name, cnn_filters, cnn_reads_its_own_name]


@models.check(points=3.5, backed_by=ANY)
def ready_to_train(student: Student) -> None:
    """forward returns logits, an optimizer would train every layer, and in eval mode nothing is random"""
    family = running(student, RECURRENT + CNN)

    def logits() -> None:
        for options in running(student, RECURRENT[:3] + CNN[:1]):
            properties.expect_logits(student, forward(student, options, [*BATCH, "Abe$___"]))
            scores = forward(student, options, BATCH, spread=30)  # weights this large set true logits far apart
            message = f"however large its weights, {student.asked} stays from {scores.min():.3g} to {scores.max():.3g}"
            cause = "The scores are bounded, as by a tanh or by softmax twice. Return the linear layer's logits."
            expect(np.ptp(scores, axis=-1).max() > 2.01, message, cause=cause)

    @explaining("The linear layer reads the last layer's state, in each direction that there is.")
    def trainable() -> None:
        for options in {options["model"]: options for options in family}.values():
            found = probes.learning(student, options | {"num_layers": 2 * options["num_layers"] - 1})
            if options in RECURRENT and options not in readers(student):
                found = found._replace(unreached=[])  # which follows from the name not being read
            properties.expect_layers_train(student, found, spare_allowed=True)

    def noisy(options: Options, grid: Iterable[str]) -> Floats:
        return forward(student, options, list(map(str, grid)), noisy=True)

    @keeping(0.3)
    def repeatable() -> None:
        for options in family[-5:]:
            properties.expect_repeatable(student, partial(noisy, options), np.array(BATCH))

    expect_each(logits, trainable, repeatable)


@models.check(points=2, backed_by=ANY)
def any_batch_and_device(student: Student) -> None:
    """forward takes one name, an empty name, long names, a large batch and any classes, and runs on a GPU"""
    family = running(student, RECURRENT[:3] + CNN[:1])

    def sizes() -> None:
        for options in family:
            for grid in (["Li$"], ["$", "$"]):
                expect_scores(student, options, grid, exact=options in exactly_right(student))
            if options in RECURRENT and options in readers(student):
                expect_long_names(student, options)
            if passes(expect_own_name, student, options):
                few, many = forward(student, options, BATCH), forward(student, options, 370 * BATCH)
                cause = "A name's scores change with the size of its batch."
                expect_close(many, np.tile(few, (370, 1)), student.asked, cause=cause)
                if options in CNN:
                    long = options | {"input_length": 40}
                    if passes(expect_scores, student, long, BATCH):
                        expect_read(student, long, "a" * 39 + "$", [0, 18, 38], "Part of a long name is not read.")
            for count in (2, 40):
                scores = probes.scores_of_classes(student, options, count)
                expect_shape(scores, (len(BATCH), count), student.asked, cause="There is not one score for each class.")

    @keeping(0.25)
    def device() -> None:
        for options in family:
            if not probes.learning(student, options).unregistered:  # those stay behind, and are charged for already
                probes.forward_on_gpu(student, options)

    expect_each(sizes, device)
