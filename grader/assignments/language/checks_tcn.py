"""Checks of a fresh TCN, with random parameters, in eval mode."""

from functools import partial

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
    log_softmax,
    once,
)
from ...checking.allowances import passes
from ...checking.properties import (
    expect_causal,
    expect_independent_rows,
    expect_layers_train,
    expect_logits,
    expect_repeatable,
    rounding,
)
from ...probing import Floats
from . import probes
from .rubric import tcn
from .tcn_outputs import SIZE, following, layout, one_hot, poisoned, text_of, usual

RANDOM_FIRST = "Column 0 is drawn at random in each call. Keep it in a torch.nn.Parameter that __init__ makes."
OVER_TIME = "It is normalised over time. Each column must be a distribution over the characters."
RECURRENT = "This is not a convolutional network: a TCN's output depends on a limited window of inputs."


def is_linear(outputs: Floats) -> bool:
    """Whether the third output, for the mean of two inputs, is the mean of the first two."""
    bend = np.abs(outputs[0] + outputs[1] - 2 * outputs[2]).max()
    return bend <= 1e-4 * np.abs(outputs[0] - outputs[1]).max() + 2e-6 * np.abs(outputs).max()


@once
def first_is_random(student: Student) -> bool:
    x = usual(student)
    a, b = (probes.forward(student, x, steady=False) for _ in range(2))
    return a.shape == b.shape and close(a[..., 1:], b[..., 1:]) and not close(a, b)


@once
def block_outputs(student: Student) -> Floats | None:
    """For two inputs, their mean, and the first again with another step 0."""
    a, b = student.rng.normal(size=(2, 16, 80)).astype(np.float32)
    outputs = probes.block(student, np.stack([a, b, (a + b) / 2, np.concatenate([b[:, :1], a[:, 1:]], 1)]))
    return outputs if outputs is not None and outputs.shape == (4, 16, 80) else None


@tcn.check(points=3.5)
def sees_the_past(student: Student) -> None:
    """Each column depends on the two characters before it"""
    x = usual(student, 1)
    changed, place = x.copy(), 6
    changed[:, :, place] = np.roll(x[:, :, place], 1, 1)
    before, again, after = (following(student, each) for each in (x, x, changed))
    moved = np.flatnonzero(np.abs(after - before).max((0, 1)) > 1e-6 + 2 * np.abs(again - before).max()) + 1
    message = f"changing input {place} changes the columns {moved[:8].tolist()}, expected {place + 1} and {place + 2}"
    expect(len(moved) > 1, message, "Each block needs a kernel of 2 or more.")
    cause = Slip("The output is shifted or padded too far: a column ignores the character just before it.", 0.1)
    expect(moved[0] <= place + 1, message, cause=cause)
    advice = "Use a kernel of 2 or more, and a first dilation of 1."
    expect({place + 1, place + 2} <= {*moved} or moved[0] <= place, message, advice, keeps=0.3)


@tcn.check(points=2, backed_by=[sees_the_past])
def convolutional(student: Student) -> None:
    """It is convolutional: its reach is finite, and a shifted text gives shifted answers"""
    found = probes.structure(student, usual(student))
    expect(not found.other_kinds, f"TCN()(x) runs {', '.join(found.other_kinds)[:80]}", cause=RECURRENT)
    if layout(student).length != 40 or layout(student).cause or not poisoned(student, usual(student, 1), 0):
        return  # it can't be followed through a long text, which other checks charge for
    for length in (150, 1500, 20_000):
        x = one_hot(student, 1, length)
        if (reach := max(poisoned(student, x, 0), default=0)) < length - 20:
            whole, shifted = following(student, x), following(student, x[..., 3:])
            what = "for a text without its first 3 characters, against the whole text, the last columns of TCN()(x)"
            advice = "Beyond its reach, a convolution can't tell where the text began, or how long it is."
            expect_close(shifted[..., -9:], whole[..., -9:], what, rounding(whole), advice, keeps=0.3)
            return
    message = f"input 0 still reaches column {reach + 1:,}"
    expect(found.dilations or 0 in poisoned(student, usual(student, 1), 9), message, cause=RECURRENT)
    expect(
        False, message, "Something mixes all the positions, such as a mean, a norm or a softmax over time.", keeps=0.5
    )


TCN = [convolutional]
REAL = [sees_the_past]


def future_is_unseen(student: Student) -> None:
    """Column i depends only on the characters before i"""
    for length in {layout(student).length, max(layout(student).length, 270 * (not layout(student).cause))}:
        x = one_hot(student, 1, length if layout(student).length == 40 else layout(student).length)
        expect_causal(student, partial(following, student), x, np.roll(x, 1, 1), axes=(2, 2))


@tcn.check(points=0.25, backed_by=TCN)
def follows_a_nan(student: Student) -> None:
    """A NaN at input i reaches column i + 1, and none before"""
    for place in (0, 9):
        reached = poisoned(student, usual(student, 1), place)
        message = f"a NaN at input {place} reached columns {[column + 1 for column in reached[:6]]}"
        cause = "The one-hot input is turned into indices, as by argmax. Feed it to your layers as it is."
        expect(reached, message, cause=cause)
        expect(reached[0] == place, f"{message}, expected {place + 1} first")


def dilated(student: Student) -> None:
    """The blocks are dilated, which widens their reach"""
    if (outputs := block_outputs(student)) is not None:
        reach = max(np.flatnonzero((outputs[0] != outputs[3]).any(0)), default=0)
        message = f"the output of {student.asked} looks back {reach} steps, expected 16 or more"
        cause = "The block ignores its dilation. Pass it to the convolution." * bool(reach)
        expect(reach >= 16 or not (reach or passes(future_is_unseen, student)), message, cause=cause)
    dilations = probes.structure(student, usual(student)).dilations
    cause = "No convolution of the TCN is dilated. Let the dilations grow from block to block: 1, 2, 4, ..."
    expect(max(dilations, default=2) > 1, f"TCN()(x) runs convolutions with the dilations {dilations}", cause=cause)


def nonlinear(student: Student) -> None:
    """Each block has a nonlinearity"""
    a, b = x = usual(student)
    scores, block = following(student, np.stack([a, b, (a + b) / 2])), block_outputs(student)
    cause = "There is no nonlinearity between the convolutions. Put one, such as ReLU, in each block."
    message = "the output for the mean of two inputs is the mean of their outputs"
    expect(not is_linear(scores - scores.mean(1, keepdims=True)), f"{message}, so the network is linear", cause=cause)
    found = probes.structure(student, x)
    message = f"TCN()(x) runs {len(found.dilations)} convolutions and {found.nonlinearities} nonlinearities"
    few = found.nonlinearities < 2 < len(found.dilations) or found.nonlinearities < 1 < len(found.dilations)
    expect(not (few and (block is None or is_linear(block) or not found.nonlinearities)), message, cause=cause)


def layers_train(student: Student) -> None:
    """Every layer is among the parameters, and gets a gradient"""
    expect_layers_train(student, probes.tcn_layers(student, usual(student)), spare_allowed=True)


def gives_logits(student: Student) -> None:
    """forward gives logits or log-probabilities"""
    whole = probes.forward(student, x := usual(student))
    over_time = whole.ndim == 3 and close(np.exp(whole.clip(max=9)).sum(2), np.ones(whole.shape[:2]), 1e-3)
    expect(
        not over_time or layout(student).transposed,
        f"{student.asked} has probabilities that sum to 1 along each row",
        cause=OVER_TIME,
    )
    expect_logits(student, following(student, x), axis=1)


def rows_are_independent(student: Student) -> None:
    """A text's output doesn't depend on the rest of its batch"""
    x = usual(student, 3)
    expect_independent_rows(student, lambda rows: following(student, x[rows]), 3)


def expect_columns(student: Student, batch: int, length: int) -> None:
    output = probes.forward(student, one_hot(student, batch, length))
    expect_shape(output, (batch, SIZE, length + 1), student.asked, cause=layout(student).cause)


@tcn.check(points=1.5, backed_by=REAL)
def forward_shape(student: Student) -> None:
    """forward takes one-hot text (B, 28, L) to (B, 28, L + 1)"""
    expect_columns(student, 2, 40)


def any_length(student: Student) -> None:
    """A batch may hold one text, and a text one character or hundreds"""
    for batch, length in ((1, 1), (3, 2), (1, 28), (2, 300)):
        expect_columns(student, batch, length)
    if passes(predict_all_normalises, student):
        log_probs = probes.predict(student, "predict_all", text_of(one_hot(student, 1, 260)))
        cause = "A long text is cut. predict_all gives a column for each character, and one more."
        expect_shape(log_probs, (SIZE, 261), student.asked, cause=cause * (log_probs.size < SIZE * 261))
    for kernel_size in (2, 5) if block_outputs(student) is not None else ():
        output = probes.block(student, np.zeros((2, 16, 80), np.float32), kernel_size)
        cause = "The block fits only a kernel of 3. Its padding is (kernel_size - 1) * dilation."
        expect(output is not None, f"{student.asked} raises, or changes the length of its input", cause=cause)


def empty_text(student: Student) -> None:
    """The empty text gives the first character's distribution"""
    expect_columns(student, 2, 0)
    empty, first = (probes.forward(student, one_hot(student, 2, length), False)[..., :1] for length in (0, 3))
    what, cause = "the output for L = 0, against column 0 for another text,", RANDOM_FIRST * first_is_random(student)
    expect_close(log_softmax(empty, 1), log_softmax(first, 1), what, rounding(first), cause=cause)
    column = probes.predict(student, "predict_all", "")
    what = f"{student.asked}, against column 0 for 'abc',"
    expect_close(column, probes.predict(student, "predict_all", "abc")[..., :1], what, rounding(first), cause=cause)


def calls_agree(student: Student) -> None:
    """In eval mode, the same input gives the same output"""
    expect(not first_is_random(student), "two calls of TCN()(x) differ in column 0", cause=RANDOM_FIRST)
    expect_repeatable(student, lambda x: probes.forward(student, x, steady=False), usual(student))


def first_character_is_learned(student: Student) -> None:
    """The first character's distribution is a parameter of the model"""
    cause = Slip("Column 0 is a constant. Keep the first character's scores in a torch.nn.Parameter.", 0.2)
    expect(
        probes.first_character_gradient(student, usual(student)) > 0,
        "column 0 depends on none of TCN().parameters(), so training can't change it",
        cause=RANDOM_FIRST if first_is_random(student) else cause,
    )


def predict_all_normalises(student: Student) -> None:
    """predict_all gives forward's output as log-probabilities"""
    x = usual(student, 1)
    scores = probes.forward(student, np.concatenate([x, x]))[0]
    scores = scores.T if layout(student).transposed else scores
    answer, right = probes.predict(student, "predict_all", text_of(x)), log_softmax(scores, 0)
    what, tolerance = student.asked, 10 * rounding(scores)
    if answer.shape != right.shape or first_is_random(student):  # its own columns must then add up
        expect_shape(answer, (SIZE, x.shape[2] + 1), what, cause=layout(student).cause)
        expect_close(np.exp(answer).sum(0), np.ones(x.shape[2] + 1), f"{what}.exp().sum(0)", 1e-3)
        return
    mistakes = {
        "These are probabilities. Return their logarithms.": np.exp(right),
        OVER_TIME: log_softmax(scores, 1),
        "These are logits. Apply log_softmax over the characters.": scores,
        "It is normalised over a batch of one. Take log_softmax over the characters.": 0 * scores,
        "A softmax comes before the log_softmax. There must be no other softmax.": log_softmax(np.exp(right), 0),
        Slip("Column 0 is left as logits. It needs log_softmax too.", 0.4): np.hstack([scores[:, :1], right[:, 1:]]),
    }
    if close(answer, right, tolerance):
        expect_close(np.exp(answer).sum(0), np.ones(len(answer.T)), f"{what}.exp().sum(0)", 1e-3)
    expect_close(answer, right, what, tolerance, "predict_all is log_softmax of forward, for one text.", mistakes)


def prefixes_agree(student: Student) -> None:
    """predict_next(text[:i]) is column i of predict_all(text)"""
    text = text_of(one_hot(student, 1, 70))
    try:
        predict_all_normalises(student)
        whole = probes.predict(student, "predict_all", text)
        expect_shape(whole, (SIZE, 71), student.asked)
        columns = {length: probes.predict(student, "predict_next", text[:length]) for length in (2, 8, 33, 70)}
    except Failure:
        return  # other checks charge for that
    advice = "A column changes with what follows it: is it normalised over time, or does padding depend on the length?"
    for length, column in columns.items():
        expect_close(
            column, whole[:, length], f"TCN().predict_next(text[:{length}])", 10 * rounding(whole), advice, keeps=0.5
        )


@tcn.check(points=6, backed_by=TCN)
def causal(student: Student) -> None:
    """Column i depends only on the characters before i"""
    future_is_unseen(student)
    if not layout(student).cause:
        prefixes_agree(student)


@tcn.check(points=3, backed_by=TCN)
def dilated_and_nonlinear(student: Student) -> None:
    """The blocks are dilated, and have a nonlinearity"""
    expect_each(lambda: dilated(student), lambda: nonlinear(student))


@tcn.check(points=3.25, backed_by=TCN)
def everything_is_learned(student: Student) -> None:
    """Every layer, and the first character's distribution, is among the parameters and gets a gradient"""
    expect_each(lambda: first_character_is_learned(student), lambda: layers_train(student))


@tcn.check(points=2.75, backed_by=REAL)
def log_probabilities(student: Student) -> None:
    """forward gives logits or log-probabilities, and predict_all the same as log-probabilities"""
    expect_each(lambda: gives_logits(student), lambda: predict_all_normalises(student))


@tcn.check(points=2, backed_by=REAL)
def repeatable(student: Student) -> None:
    """In eval mode, a text's output is the same in every call and in every batch"""
    expect_each(lambda: calls_agree(student), lambda: rows_are_independent(student))


@tcn.check(points=1.5, backed_by=REAL)
def edges(student: Student) -> None:
    """A text may be empty, or have one character or hundreds, a batch one text, and a kernel any size"""
    any_length(student)
    empty_text(student)


@tcn.check(points=0.75, backed_by=REAL)
def follows_the_device(student: Student) -> None:
    """It runs on the device that its parameters are on"""
    if passes(probes.tcn_layers, student, usual(student)) and probes.tcn_layers(student, usual(student)).unregistered:
        return  # such layers stay on the CPU, and have been charged for
    try:
        probes.on_a_gpu(student, usual(student))
    except Failure as failure:
        # The source course's starter has no WEIGHTS, and its sheet says nothing of devices.
        models = student.package / "models.py"
        if failure.fault and "GPU" in failure.cause and models.is_file() and b"WEIGHTS" not in models.read_bytes():
            failure.keeps = 1
        raise
