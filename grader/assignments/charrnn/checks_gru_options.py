"""Checks of the GRU's options and gradients, each against the student's own GRU without that option."""

import itertools
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...checking import Check, Failure, Student, close, expect, expect_close, expect_shape, explaining
from ...checking.allowances import expect_all, keeping, passes
from ...checking.properties import expect_frequencies, fitting_distribution
from ...probing import Floats
from .checks_gru import (
    OPTIONS,
    SUBSTANCE,
    equations,
    expect_torchs_weights,
    observed,
    one_state,
    one_step,
    sequences,
    written_out,
)
from .gru_options import (
    NO_DROPOUT,
    TESTS,
    expect_results,
    expect_stacked,
    expect_transposed,
    expect_two_ways,
    expect_unbatched,
    expect_unbiased,
    stacks,
    takes_long_inputs,
    unbatched,
    working,
)
from .nets import SIZES, Net, habits
from .probes import gru_slopes, gru_weights
from .rubric import gru


def option(points: float) -> Callable[[Callable[[Student], None]], Check]:
    """The options are those of a GRU, so they count only for a layer that has gates."""
    return gru.check(points, needs=[written_out], backed_by=[one_step])


@option(2.5)
def stacked_layers(student: Student) -> None:
    """With num_layers, each layer reads the one below"""
    stacks(student)


@option(1)
def without_bias(student: Student) -> None:
    """With bias=False there are no biases"""
    TESTS["bias"](student)


@option(1.5)
def batch_first(student: Student) -> None:
    """batch_first swaps the first two axes of the input and the output"""
    TESTS["batch_first"](student)


@option(2.5)
def both_directions(student: Student) -> None:
    """A bidirectional GRU also reads from the end"""
    TESTS["bidirectional"](student)
    if takes_long_inputs(student):
        expect_two_ways(student, 260, bidirectional=True)


@option(2.25)
def dropout(student: Student) -> None:
    """Dropout acts between layers, in training mode only"""
    net = Net.new(student, input_size=2, hidden_size=2, num_layers=2, dropout=0.25)
    # With positive numbers, no value that passes between the layers is near 0.
    net = replace(net, weights={name: 0.1 + abs(weight) / 3 for name, weight in net.weights.items()})
    x, hx = (np.repeat(abs(each), 500, 1) for each in net.inputs(2, 1))
    whole, dropped, what = net.but(dropout=0.0)(x, hx)[0], net(x, hx)[0], student.asked
    expect(not close(dropped, whole), f"{what} gave the same output as with dropout=0", cause=NO_DROPOUT)
    with keeping(0.05):
        cause = "Dropout is on in eval mode. Pass it self.training."
        expect_close(net(x, hx, "eval")[0], whole, student.asked, cause=cause)
        single = Net.new(student, dropout=0.5)
        given = single.inputs(3, 2)
        cause = "Dropout acts on a single layer. It is for between layers: not the input, the output or the states."
        expect_close(single.but(dropout=0.0)(*given)[0], single(*given)[0], student.asked, cause=cause)
        if passes(stacks, student) and len(x) == 2:
            expect_masks(net, x, hx, dropped, what)
            with keeping(0.2):
                expect_stacked(student, num_layers=3, dropout=1.0)


def expect_masks(net: Net, x: Floats, hx: Floats, dropped: Floats, what: str) -> None:
    """Four values pass between the layers, so each sequence's output tells which of 16 masks it had."""
    lower, upper = net.split({"num_layers": 1}, {"num_layers": 1, "input_size": 2}, r"_l\d+", "_l0")
    masks = list(itertools.product((0, 1), repeat=4))
    masked = lower(x[:, :16], hx[:1, :16])[0] * np.array(masks, np.float32).reshape(16, 2, 2).swapaxes(0, 1)
    causes = {
        1 / 0.75: "",
        1: "The values that are kept are not scaled. F.dropout multiplies them by 1 / (1 - 0.25).",
        2: "The rate is 0.5, whatever was asked for. Pass it to F.dropout.",
        4: "The rate is treated as the share to keep. It is the share to drop.",
    }
    for scale, cause in causes.items():
        distances = abs(dropped[:, :, None] - upper(scale * masked, hx[1:, :16])[0][:, None]).max((0, 3))
        if distances.min(1).max() < 1e-5:
            expect(not cause, f"{what} scales the values that it keeps by {scale}, expected 1.333", cause=cause)
            break
    else:
        raise Failure(f"{what} gave an output that no mask between the layers explains", "Use F.dropout, once.")
    counts = Counter(masks[index] for index in distances.argmin(1))
    fair = {mask: 0.75 ** sum(mask) * 0.25 ** (4 - sum(mask)) for mask in masks}
    mistakes = {
        "Dropout makes the same choices at every step.": {m: fair[m] ** 0.5 for m in masks if m[:2] == m[2:]},
        "Dropout drops whole states, not single values.": {m: fair[m] ** 0.5 for m in masks if m[::2] == m[1::2]},
        "Dropout makes the same choices for every sequence.": dict.fromkeys([*counts][:1], 1.0),
        "The rate is treated as the share to keep.": {m: fair[tuple(1 - k for k in m)] for m in masks},
    }
    what = f"in {what} which of two units were kept at two steps"
    expect_frequencies(counts, fair, what, "Drop each value on its own.", fitting_distribution(counts, mistakes))


@gru.check(4.5, needs=[written_out], backed_by=[sequences])
def gradients(student: Student) -> None:
    """Gradients reach the input, hx and every parameter, back through all the steps"""
    cause = "A gradient is not that of what forward computes."
    advice = "Look for detach(), .data, no_grad() and writing into a tensor that is still needed."
    for options, length, keeps in (({}, 4, 0), (working(student, "batch_first"), 3, 0.4), ({}, 260, 0.1)):
        net = Net.new(student, **options)
        x, hx = net.inputs(length, 2)
        # Large biases keep the update gate near 1, so the gradient reaches the start of a long sequence.
        weights = {name: weight + 3 * (weight.ndim == 1 and length > 99) for name, weight in net.weights.items()}
        if options and not passes(net, x, hx):
            continue
        with keeping(keeps):
            slopes = gru_slopes(student, net.options, weights, x, hx if habits(student).takes_state else None)
            for name, slope in slopes.items():
                what = f"the slopes of (output, h_n) along {name}, against small changes of it: {student.asked}"
                expect(slope.ndim == 2 and len(slope) == 2, f"{what} gave shape {slope.shape}")
                expect_close(slope[0], slope[1], what, 1e-2, advice, cause=cause)


@option(1.5)
def without_a_batch_axis(student: Student) -> None:
    """One sequence may come without a batch axis"""
    unbatched(student)


@option(2.25)
def options_together(student: Student) -> None:
    """The options that work alone also work together"""
    options, layers = working(student), working(student, "batch_first")
    expect(len(options) > 1, "fewer than two of the options work alone", "Get each option right first.")
    with explaining("A layer reads both directions of the one below, and hx goes layer by layer."):
        if "num_layers" in options:
            expect_stacked(student, **layers)
            expect_stacked(student, **layers | {"num_layers": 3, "bias": True})
        if "bias" in options:
            expect_unbiased(student, **layers)
        if "batch_first" in options:
            expect_transposed(student, **options)
        with keeping(0.1):
            if passes(unbatched, student):
                expect_unbatched(student, **options)
            expect_torchs_weights(student, SIZES | options)
            usual = {"num_layers": 1, "bias": True, "batch_first": False, "dropout": 0.0, "bidirectional": False}
            if len(options) == len(OPTIONS):
                with explaining("Keep the constructor's arguments in torch's order."):
                    expect_torchs_weights(student, SIZES | usual | options, positional=True)
    missing = " and ".join(name for name in OPTIONS if name not in options)
    expect(not missing, f"{missing} must work alone before all the options can be tried together", keeps=0.25)


def expect_edges(student: Student) -> None:
    """A batch of one, a single step, a single unit and large inputs work too."""
    net, advice = Net.new(student), "An axis of size 1 may be lost: look for squeeze()."
    x, hx = net.inputs(4, 2)
    with explaining(advice):
        if passes(net, x, hx):
            output, h_n = net(x, hx)
            expect_results(net, x[:, :1], hx[:, :1], (output[:, :1], h_n[:, :1]))
        for tiny in (net, Net.new(student, input_size=1, hidden_size=1)):
            x, hx = tiny.inputs(1, 1)
            expect_shape(tiny(x, hx)[1], hx.shape, f"h_n of {student.asked}")
    net, blocks, made, _ = equations(student)
    x, h = 400 * net.random(5, 3), net.random(5, 4)
    overflow = "Large inputs overflow. Use torch's own sigmoid and tanh."
    with explaining(causes={"NaN or infinity": overflow}):
        got = observed(net, x, h)
    if blocks:
        cause = "Small inputs are right and large ones are not: something is clamped or cut."
        expect_close(got, one_state(net, blocks, x, h, made), student.asked, 1e-2, cause=cause)


def expect_device_and_dtype(student: Student) -> None:
    """The GRU runs on the device and in the type of its parameters."""
    net = Net.new(student, **working(student, "batch_first"))
    x, hx = net.inputs(3, 2)
    starts = [each for each in (hx, None) if passes(net, x, each)]
    for start in starts:
        net(x, start, gpu=True)
    for name, weight in gru_weights(student, net.options | {"device": "meta", "dtype": "float64"}).items():
        message = f"{name} of {student.asked} is {weight.kind}, expected torch.float64 on meta"
        expect(weight.kind == "torch.float64 on meta", message, cause="device or dtype is not passed to a parameter.")
    for start in starts:
        output, _ = net.but(dtype="float64")(x.astype(float), start if start is None else start.astype(float))
        cause = "A new tensor is made in float32. Give it the type of the input, as x.new_zeros does."
        expect(output.dtype == float, f"{student.asked} gave {output.dtype}, expected float64", cause=cause)


@gru.check(1.5, needs=[written_out], backed_by=SUBSTANCE)
def edges(student: Student) -> None:
    """It works with axes of size 1, with large inputs, on any device and in any dtype"""
    habits(student)
    expect_all(student, {expect_edges: 0, expect_device_and_dtype: 0})
