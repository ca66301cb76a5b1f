"""Checks of the GRU. Every expected number comes from torch.nn.GRU."""

import itertools
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...checking import Array, Student, close, expect, hinting, implausible
from .gru_cases import PARAMETERS, Bench, Case, Values, spelled
from .rubric import gru

SIZES = {"input_size": 3, "hidden_size": 4}
SWITCHES = {"num_layers": (1, 3), "bias": (True, False), "batch_first": (False, True), "bidirectional": (False, True)}
COMBINATIONS: list[dict[str, Any]] = [
    dict(zip(SWITCHES, values, strict=True)) for values in itertools.product(*SWITCHES.values())
]


@gru.check(points=1)
def written_out(student: Student) -> None:
    """The GRU runs, and uses none of torch's recurrent kernels"""
    others: list[dict[str, Any]] = [{"num_layers": 2, "dropout": 0.5}, {"hidden_size": 128}]
    variants = [SIZES | options for options in COMBINATIONS + others]
    kernels = student.call("gru_kernels", "GRU(...)(input)", [str], variants=variants)
    hint = "nn.GRU, nn.GRUCell and the functions behind them are not allowed here. Write the equations yourself."
    expect(not kernels, f"the GRU calls torch's own {' and '.join(sorted(set(kernels)))} kernel", hint)
    student.call("gru_runs", f"{spelled(SIZES)}(input, hx)", (Array(..., finite=False), None), options=SIZES)


def same_parameters(bench: Bench, options: dict[str, Any], positional: bool = False) -> None:
    what = f"GRU{tuple(options.values())}" if positional else spelled(options)
    ours = bench.student.call("gru_parameters", what, PARAMETERS, options=options, positional=positional)
    theirs = bench.student.oracle.call("gru_parameters", what, PARAMETERS, options=options, oracle=True)
    hint = "Each must be an nn.Parameter of the module itself, under torch's name: see register_parameter."
    for name, (shape, kind, _) in theirs.items():
        expect(name in ours, f"the state dict of {what} has no {name}", hint)
        expect(ours[name][0] == shape, f"{name} of {what} has shape {tuple(ours[name][0])}, expected {tuple(shape)}")
        expect(ours[name][1] == kind, f"{name} of {what} is {ours[name][1]}, expected {kind}")
        expect(ours[name][2], f"{name} of {what} takes no gradient, so it would never be trained", hint)
    extra = sorted(ours.keys() - theirs.keys())
    expect(not extra, f"the state dict of {what} has {extra[:4]}, which nn.GRU would refuse to load")


@gru.check(points=2, needs=[written_out])
def parameter_names(student: Student) -> None:
    """One layer has the parameters of nn.GRU, by name and shape"""
    bench = Bench(student)
    same_parameters(bench, SIZES)
    same_parameters(bench, {"input_size": 1, "hidden_size": 1}, positional=True)


@gru.check(points=2, needs=[parameter_names])
def first_values(student: Student) -> None:
    """Parameters start uniformly at random within 1 / sqrt(hidden_size) of zero

    A correct GRU fails once in 10 million runs at most: 16 counts, each with a risk of 5e-9.
    """
    options = {"input_size": 5, "hidden_size": 144}
    one, other = student.call("gru_first_values", spelled(options), ({str: Array(...)},) * 2, options=options)
    hint = "Fill every weight and bias from the uniform distribution between -k and k, with k = 1 / sqrt(hidden_size)."
    for name, values in one.items():
        largest, what = np.abs(values).max(initial=0), f"{name} of {spelled(options)}"
        expect(0 < largest < 1.0001 / 12, f"{what} reaches {largest:.3g}, expected up to {1 / 12:.3g}", hint)
        for count in np.histogram(values, 4, (-1 / 12, 1 / 12))[0]:
            message = f"{what} has {count / values.size:.0%} of its values in one quarter of the range"
            expect(not implausible(count, values.size, 0.25, risk=5e-9), message, hint)
        message = f"{what} is the same in two new GRUs"
        expect(not np.array_equal(values, other.get(name, ())), message, "Don't seed the generator in __init__.")


def wrong_equation(bench: Bench, case: Case) -> str:
    """A known mistake is torch's own layer with other weights, or shows only with some weights."""
    for order in list(itertools.permutations(range(3)))[1:]:
        if bench.fits(case, case.with_weights(partial(lambda rows, _, blocks: [blocks[row] for row in rows], order))):
            return "The gates are in the wrong order. Each parameter stacks r, then z, then n."
    if bench.fits(case, case.with_weights(lambda _, rzn: [rzn[0], -rzn[1], rzn[2]])):
        return "z and 1 - z are swapped. z keeps the old state, and 1 - z lets the new content in."
    if bench.fits(case, replace(case, hx=None)):
        return "hx is ignored. It is the state to start from."
    for name in ("bias_ih_l0", "bias_hh_l0"):
        if bench.fits(case, replace(case, weights=case.weights | {name: 0 * case.weights[name]})):
            return f"{name} is never added."
    unbiased = case.with_weights(lambda name, rzn: [*rzn[:2], rzn[2] * (name != "bias_hh_l0")])
    if bench.fits(unbiased, unbiased):
        return "b_hn is in the wrong place. The reset gate multiplies it too."
    eye = np.eye(case.options["hidden_size"], dtype=np.float32)
    diagonal = unbiased.with_weights(lambda name, rzn: [*rzn[:2], eye if name == "weight_hh_l0" else rzn[2]])
    if bench.fits(diagonal, diagonal):
        return "The reset gate may be applied before the hidden product. It multiplies the result, W_hn h + b_hn."
    return ""


@gru.check(points=8, needs=[parameter_names])
def one_step(student: Student) -> None:
    """One step gives the state that nn.GRU gives"""
    hint = "Compare each line with the equations: sigmoid for r and z, tanh for n, and each bias once."
    bench = Bench(student)
    case = bench.case(1, 2)
    bench.compare(case, hint, partial(wrong_equation, bench, case))
    bench.compare(bench.case(1, 1, input_size=1, hidden_size=1), "An axis of size 1 is lost: look for squeeze().")
    bench.compare(replace(case, x=200 * case.x), "Large inputs go wrong. Use torch's sigmoid and tanh, unclamped.")
    bench.compare(replace(case, training=False), "Without dropout, eval mode must change nothing.")


def dropped_state(bench: Bench, case: Case) -> str:
    last = bench.expected(replace(case, x=case.x[-1:]))["output"]
    if close(bench.actual(case)["output"][-1:], last):
        return "The hidden state is dropped between steps. Each step starts from the state that the one before made."
    return ""


@gru.check(points=5, needs=[one_step])
def sequences(student: Student) -> None:
    """The state is carried through a sequence, from hx or from zeros"""
    hint = "Each step starts from the state that the one before made, and the output holds them all in order."
    bench = Bench(student)
    for case in (bench.case(2, 3), bench.case(4, 4, input_size=4), bench.case(5, 1), bench.case(260, 2)):
        bench.compare(case, hint, partial(dropped_state, bench, case))
    bench.compare(bench.case(3, 2, with_state=False), "Without hx, every call starts from zeros.")


def option_works(student: Student, hint: str, *variants: dict[str, Any]) -> None:
    bench = Bench(student)
    with hinting(hint):
        for options in variants:
            same_parameters(bench, SIZES | options)
            for length, batch, with_state in ((5, 2, True), (3, 3, True), (1, 1, True), (2, 5, False)):
                bench.compare(bench.case(length, batch, with_state, **options), hint)


@gru.check(points=4, needs=[sequences])
def stacked_layers(student: Student) -> None:
    """With num_layers, each layer reads the one below"""
    hint = "Each layer has its own weights and its own row of hx, and its input is the output of the layer below."
    option_works(student, hint, {"num_layers": 2}, {"num_layers": 11})


@gru.check(points=2, needs=[sequences])
def without_bias(student: Student) -> None:
    """With bias=False there are no biases"""
    option_works(student, "With bias=False, make no bias parameters and add none.", {"bias": False})


@gru.check(points=2, needs=[sequences])
def batch_first(student: Student) -> None:
    """batch_first swaps the first two axes of the input and the output"""
    hint = "Transpose the input and the output, and leave hx and h_n as they are. A reshape is no transpose."
    option_works(student, hint, {"batch_first": True})


@gru.check(points=4, needs=[sequences])
def both_directions(student: Student) -> None:
    """A bidirectional GRU also reads from the end"""
    hint = "The reverse direction has its own weights and row of hx. Put its output back in time order, second."
    option_works(student, hint, {"bidirectional": True})


@gru.check(points=3, needs=[stacked_layers])
def dropout(student: Student) -> None:
    """Dropout acts between layers, in training mode only

    A correct GRU fails once in 10 million runs at most: 4 counts, each with a risk of 2e-8.
    """
    bench = Bench(student)
    case = replace(bench.case(4, 2, num_layers=2, dropout=0.5), training=False)
    bench.compare(case, "Dropout must be off in eval mode: pass it self.training.")
    hint = "In training mode, drop what one layer passes to the next: not the input, the output or the states."
    for layers, rate in ((1, 0.5), (2, 1.0), (3, 1.0)):
        bench.compare(bench.case(4, 2, num_layers=layers, dropout=rate), hint)

    case = bench.case(10, 20, with_state=False, hidden_size=8, num_layers=2, dropout=0.25)
    case = case.with_weights(see_through)
    whole, dropped = bench.expected(replace(case, training=False))["output"], bench.actual(case)["output"]
    expect(dropped.shape == whole.shape, f"{case}: output has shape {dropped.shape}, expected {whole.shape}")
    kept = np.abs(dropped) > 1e-6
    message = f"{case}: the values that dropout kept are not those of eval mode, times 1 / (1 - 0.25)"
    expect(close(np.arctanh(dropped[kept]), np.arctanh(whole[kept]) / 0.75), message, "Use F.dropout, once.")
    message = f"{case}: {1 - kept.mean():.0%} of the values between the layers were dropped, expected 25%"
    expect(not implausible(int(kept.sum()), kept.size, 0.75, risk=2e-8), message, "Pass the rate to F.dropout.")
    for axis, name in enumerate(("step", "sequence", "unit")):
        pairs = np.moveaxis(kept, axis, 0)
        alike = pairs[0::2] == pairs[1::2]
        message = f"{case}: dropout makes the same choices from one {name} to the next"
        expect(not implausible(int(alike.sum()), alike.size, 0.625, risk=2e-8), message, "Drop each value on its own.")


def see_through(name: str, blocks: list[Values]) -> list[Values]:
    """Layer 0 gives values well away from zero, and layer 1 only takes the tanh of its input."""
    r, z, n = (np.zeros_like(block) for block in blocks)
    if name == "bias_ih_l0":
        return [r, z, n + 1]
    if name == "bias_ih_l1":
        return [r, z - 30, n]
    if name == "weight_ih_l1":
        return [r, z, np.eye(len(n), dtype=n.dtype)]
    return [r, z, 0.05 * blocks[2] * (name == "weight_ih_l0")]


@gru.check(points=4, needs=[sequences])
def gradients(student: Student) -> None:
    """The gradients of the input, hx and every parameter are those of nn.GRU"""
    hint = "The outputs are right and a gradient is not. Look for .detach(), .data, torch.tensor() and in-place writes."
    bench = Bench(student)
    # An update gate near 1 lets the gradient reach the start of a long sequence.
    long = bench.case(210, 1).with_weights(lambda name, rzn: [rzn[0], rzn[1] + 3 * ("bias" in name), rzn[2]])
    for case in (bench.case(1, 1), bench.case(4, 3), long):
        bench.compare(bench.with_gradients(case), hint, tolerance=1e-3)


@gru.check(points=1, needs=[sequences])
def without_a_batch_axis(student: Student) -> None:
    """One sequence may come without a batch axis"""
    hint = "For an input (L, input_size), add a batch axis to it and to hx, and take it from both results."
    bench = Bench(student)
    bench.compare(bench.case(5, None), hint)
    bench.compare(bench.case(1, None, with_state=False), hint)


@gru.check(points=2, needs=[stacked_layers, without_bias, batch_first, both_directions, gradients])
def options_together(student: Student) -> None:
    """All the options work together, in outputs and gradients"""
    hint = "Each option works alone. A layer reads both directions below it, and hx goes layer by layer."
    bench = Bench(student)
    for options in COMBINATIONS:
        same_parameters(bench, SIZES | options)
        bench.compare(bench.with_gradients(bench.case(3, 2, **options)), hint, tolerance=1e-3)
    options = {"num_layers": 2, "bias": False, "batch_first": True, "dropout": 1.0, "bidirectional": True}
    bench.compare(bench.case(3, 2, with_state=False, **options), hint)
    bench.compare(bench.case(3, None, **options), "Without a batch axis, batch_first changes nothing.")
    with hinting("Keep the constructor's arguments in torch's order, and pass device and dtype to each parameter."):
        same_parameters(bench, SIZES | options, positional=True)
        same_parameters(bench, SIZES | {"device": "meta", "dtype": "float64"})
    case = bench.case(3, 2, with_state=False, dtype="float64")
    bench.compare(case, "Make every new tensor with the type of the input.", tolerance=1e-9)
