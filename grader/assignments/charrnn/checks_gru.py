"""Checks of one layer of the GRU."""

import ast
import itertools
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...checking import Failure, Slip, Student, close, expect, expect_close, expect_shape, explaining, implausible, once
from ...checking.allowances import expect_all, keeping, passes
from ...probing import Floats
from .equations import MISTAKES, NAMES, ORDER, Blocks, cell, readings
from .nets import SIZES, Net, habits
from .probes import Options, gru_first_values, gru_kernels, gru_weights
from .rubric import gru

OPTIONS: Options = {"num_layers": 2, "bias": False, "batch_first": True, "bidirectional": True}
OTHER_NAMES = "The parameters don't have the names and shapes of nn.GRU's, so its weights can't be loaded."
UNREGISTERED = "The weights are not parameters of the module, so they would never be trained. Use register_parameter."
MISCOUNTED = "The output does not have one state for each step of the input."
UNGATED = "This is a plain RNN: the input acts on each unit through one weighted sum, so there are no gates r and z."
FIRST_SIZES = ((300, 8), (100, 100), (5, 300))
DROPPED = str(MISTAKES["stateless"])


@gru.check(points=0)
def written_out(student: Student) -> None:
    """The GRU uses none of torch's recurrent kernels"""
    variants: list[Options] = [{}, OPTIONS, {"num_layers": 2, "dropout": 0.5}, {"hidden_size": 128}]
    kernels = gru_kernels(student, SIZES, variants + [{name: value} for name, value in OPTIONS.items()])
    cause = "It uses nn.GRU, nn.GRUCell or the code behind them, which earns nothing. Write the equations yourself."
    expect(not kernels, f"the GRU calls torch's own {' and '.join(sorted(set(kernels)))[:80]} kernel", cause=cause)


def expect_torchs_weights(student: Student, options: Options, positional: bool = False) -> None:
    found, size, wanted = gru_weights(student, options, positional), options["hidden_size"], {}
    ways = ["", "_reverse"][: 1 + options.get("bidirectional", False)]
    for layer, way in itertools.product(range(options.get("num_layers", 1)), ways):
        widths = [(len(ways) * size if layer else options["input_size"],), (size,), (), ()]
        for name, width in zip(NAMES[: 2 + 2 * options.get("bias", True)], widths, strict=False):
            wanted[f"{name[:-1]}{layer}{way}"] = (3 * size, *width)
    for name, weight in found.items():
        cause = "A parameter takes no gradient, so it would never be trained." if weight.role == "frozen" else ""
        trained = weight.role == "trained" or (weight.role == "buffer" and name not in wanted)
        expect(trained, f"{name} of {student.asked} is {weight.role}", cause=cause or UNREGISTERED)
    for name, shape in wanted.items():
        expect(name in found, f"{student.asked} has no {name}, only {[*found][:6]}", cause=OTHER_NAMES)
        message = f"{name} of {student.asked} has shape {found[name].shape}, expected {shape}"
        expect(found[name].shape == shape, message, cause=OTHER_NAMES)
    message = f"the state dict of {student.asked} has {sorted(found.keys() - wanted.keys())[:4]}"
    expect(len(found) == len(wanted), message, cause=Slip("It has entries that nn.GRU would refuse to load.", 0.4))


@gru.check(points=2, needs=[written_out])
def parameter_names(student: Student) -> None:
    """One layer has the parameters of nn.GRU, by name and shape"""
    expect_torchs_weights(student, SIZES)


def builds(student: Student, option: str) -> bool:
    return passes(gru_weights, student, SIZES | {option: OPTIONS[option]})


def expect_first_values(student: Student, options: Options) -> None:
    advice, bound = "Draw every weight and bias uniformly from that range.", options["hidden_size"] ** -0.5
    span = "the range from -1 / sqrt(hidden_size) to 1 / sqrt(hidden_size)"
    for name, values in gru_first_values(student, options).items():
        largest, what = np.abs(values).max(initial=0), f"{name} of {student.asked}"
        expect(largest, f"{what} is all zeros", f"Use {span}.", cause="A parameter starts at zero, or is left empty.")
        message, cause = (
            f"{what} reaches {largest:.3g}, expected up to {bound:.3g}",
            f"A parameter starts outside {span}.",
        )
        expect(largest < 1.0001 * bound, message, advice, cause=cause)
        cause = f"A parameter's first values don't fill {span} evenly."
        for count in np.histogram(values, 4, (-bound, bound))[0]:
            message = f"{what} has {count / values.size:.0%} of its values in one quarter of the range"
            expect(not implausible(count, values.size, 0.25, risk=5e-10), message, advice, cause=cause)


@gru.check(points=2, needs=[written_out])
def first_values(student: Student) -> None:
    """Parameters start uniformly at random within 1 / sqrt(hidden_size) of zero

    A correct GRU fails once in 10 million runs at most: 112 counts, each with a risk of 5e-10.
    """
    options: Options = {"input_size": 5, "hidden_size": 25}
    options |= {name: OPTIONS[name] for name in ("num_layers", "bidirectional") if builds(student, name)}
    one, other = gru_first_values(student, options), gru_first_values(student, options)
    expect(one, f"{student.asked} has no parameters")
    for each in (options, *({"input_size": width, "hidden_size": size} for width, size in FIRST_SIZES)):
        expect_first_values(student, each)
    for name, values in one.items():
        message = f"{name} is the same in two GRUs"
        cause = "Every new GRU has the same first values. Don't seed the generator in __init__."
        expect(not np.array_equal(values, other.get(name, ())), message, cause=cause)


class Equations(NamedTuple):
    net: Net
    blocks: Blocks | None  # its weights as it reads them, unless its equations are none that we know
    made: tuple[str, ...]
    failure: Failure | None


def one_state(net: Net, blocks: Blocks, x: Floats, h: Floats, made: tuple[str, ...] = ()) -> Floats:
    """What `observed` should be."""
    return cell(blocks, x, h if habits(net.student).takes_state else cell(blocks, -x, 0 * h, made), made)


def observed(net: Net, x: Floats, h: Floats) -> Floats:
    """One step from `h`. A GRU that takes no state is brought to one by a step before."""
    return net.step(x, h) if habits(net.student).takes_state else net(np.stack([-x, x]), h[None])[0][-1]


def ungated(net: Net) -> bool:
    """Whether a unit's slope along the input points the same way everywhere. A gate would turn it."""
    x, h = 2 * net.random(8, 1, 3), np.tile(net.random(8, 1, 4), (1, 3, 1)).reshape(-1, 4)
    up, down = (net.step((x + nudge * np.eye(3, dtype=x.dtype)).reshape(-1, 3), h) for nudge in (0.005, -0.005))
    spreads = np.linalg.svd((up - down).reshape(8, 3, 4).transpose(2, 0, 1), compute_uv=False)
    return bool((spreads[:, 1] <= 0.005 * spreads[:, 0]).sum() >= 3)  # the fourth may be at a ReLU's corner


@once
def equations(student: Student) -> Equations:
    """Look for the fewest mistakes that give the student's step."""
    net = Net.new(student)
    x, h = 2 * net.random(5, 3), net.random(5, 4)
    got, ways = observed(net, x, h), list(readings(net.weights, 3, 4))
    named = all(np.shape(net.weights.get(name, ()))[:1] == (12,) for name in NAMES)
    message = f"{student.asked} gave {got[0].round(4)} for the first sequence"
    message += f", expected {one_state(net, ways[0], x, h)[0].round(4)}" if ways and named else ", which is no GRU's"
    for count in range(3):
        for blocks in ways[:1] if named and count == 2 else ways:
            for made in itertools.combinations(MISTAKES, count) if named or count < 2 else ():
                if close(got, one_state(net, blocks, x, h, made)):
                    slips = [MISTAKES[each] for each in made] + [ORDER] * (named and blocks is not ways[0])
                    keeps = max(0.05, 1 - sum(1 - slip.keeps for slip in slips))
                    failure = Failure(message, cause=" ".join(slips), keeps=keeps)
                    if {"only n", "no reset"} <= {*made}:
                        failure = Failure(message, cause=UNGATED)
                    if not slips and not named:
                        failure = Failure("the equations are right, with other weights", cause=OTHER_NAMES, keeps=0.9)
                    return Equations(net, blocks, made, failure if slips or not named else None)
    if ungated(net):
        return Equations(net, None, (), Failure(message, "Write the sheet's four equations.", cause=UNGATED))
    # With no weights at all, an update gate is one half, and keeps that much of the state.
    blank = replace(net, weights={name: 0 * weight for name, weight in net.weights.items()})
    gated = habits(student).takes_state and close(blank.step(x, h) - blank.step(x, 0 * h), h / 2)
    advice = "Compare each line with the equations, and try the sheet's worked example."
    return Equations(net, None, (), Failure(message, advice, keeps=0.25 if gated else 0.05))


def place_of_equations(student: Student) -> str:
    """The line that calls sigmoid first, where the equations begin. It is often in a helper of forward."""
    path = student.package / "charrnn/gru.py"
    with suppress(OSError, SyntaxError, ValueError, RecursionError, MemoryError):  # and if there is no such line
        calls = (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call))
        names = ((call.lineno, getattr(call.func, "attr", getattr(call.func, "id", ""))) for call in calls)
        return f"homework/charrnn/gru.py:{min(line for line, name in names if name == 'sigmoid')}"
    return ""


@gru.check(points=8.5, needs=[written_out])
def one_step(student: Student) -> None:
    """One step follows the equations"""
    if failure := equations(student).failure:
        failure.where = place_of_equations(student)
        raise failure
    with keeping(0.45):
        for size, batch in ((100, 2), (260, 70)):  # at least those of the sheet's commands
            net = Net.new(student, input_size=size, hidden_size=size)
            shapes = [np.shape(net.weights.get(name, ())) for name in NAMES]
            expect(
                shapes == [(3 * size, size)] * 2 + [(3 * size,)] * 2, f"{student.asked} has {shapes}", cause=OTHER_NAMES
            )
            blocks = [np.array_split(net.weights[name], 3) for name in NAMES]
            x, h = net.random(batch, size), net.random(batch, size)
            expect_close(observed(net, x, h), one_state(net, blocks, x, h), student.asked, 1e-3)


def expect_chained(found: Equations, length: int, batch: int) -> None:
    """Each state of the output is one step from the state before it."""
    net, student = found.net, found.net.student
    x, hx = 2 * net.random(length, batch, 3), net.inputs(1, batch)[1]
    with explaining(causes={rf"shape \((?!{length},)\d+, {batch}, 4\), expected": MISCOUNTED}):
        output, what = net(x, hx)[0], f"the output of {student.asked}"
        expect_shape(output, (length, batch, 4), what)

    def steps(x: Floats, h: Floats) -> Floats:
        x, h = x.reshape(-1, 3), np.broadcast_to(h, output.shape).reshape(-1, 4).astype(x.dtype)
        states = net.step(x, h) if habits(student).takes_state else cell(found.blocks or [], x, h, found.made)
        return states.reshape(output.shape)

    before = np.concatenate([hx, output[:-1]])
    if (habits(student).takes_state or found.blocks) and not close(output, wanted := steps(x, before)):
        mistakes = {
            DROPPED: steps(x, hx),
            "Each step after the first starts from zeros.": steps(x, np.concatenate([hx, 0 * output[1:]])),
            "Every step reads the first input.": steps(0 * x + x[0], before),
            "Every step reads the last input.": steps(0 * x + x[-1], before),
            "The steps run from the last input to the first.": steps(x[::-1], before),
            "Every step of the output holds the same state.": 0 * output + output[-1],
        }
        advice = "Loop over axis 0, and pass the state on."
        expect_close(output, wanted, f"against its own single steps, {what}", advice=advice, mistakes=mistakes)


@gru.check(points=6, needs=[written_out])
def sequences(student: Student) -> None:
    """Each step of a sequence starts from the state that the step before made"""
    found = equations(student)
    expect_chained(found, 3, 2)
    x, hx = 2 * found.net.random(2, 2, 3), found.net.inputs(1, 2)[1]
    one, other = (found.net(np.stack([first, x[1]]), hx)[0][-1] for first in (x[0], -x[0]))
    expect(not close(one, other, 1e-6), f"the last output of {student.asked} ignores the first input", cause=DROPPED)
    with keeping(0.25):
        expect_chained(found, 4, 4)
        expect_chained(found, 1100, 2)  # --infer reads a prime of 1,000 characters
        if habits(student).takes_state and not habits(student).one_step:
            net = Net.new(student, input_size=100, hidden_size=100)
            x, hx = net.inputs(256, 32)  # as the validation text is read
            output, what = net(x, hx, "eval")[0], f"against its own single step, the last output of {student.asked}"
            expect_close(output[-1], net.step(x[-1], output[-2]), what)


def expect_both_results(student: Student) -> None:
    """forward returns the output of every step, and the last state as h_n."""
    habit, net = habits(student), Net.new(student)
    x, hx = net.inputs(5, 2)
    found, changed = net.raw(x, hx if habit.takes_state else None)
    cause = "forward must return two tensors, (output, h_n), in that order."
    message = f"{student.asked} gave tensors of the shapes {[each.shape for each in found]}"
    expect(len(found) == 2 and not habit.place, message, cause=cause)
    expect_shape(found[0], (len(x), 2, 4), f"the output of {student.asked}")
    mistakes = {"h_n is the state that came in, not the last one.": hx, "h_n is the first step's state.": found[0][:1]}
    mistakes |= {"h_n holds every step. It is the last state alone.": found[0]}
    expect_close(found[1], found[0][-1:], f"h_n of {student.asked}", mistakes=mistakes)
    cause = "forward changes its arguments. Make new tensors instead of writing into the old ones."
    expect(not changed, f"{student.asked} wrote into its input or hx", cause=cause)


def expect_first_state(student: Student) -> None:
    """The GRU starts from hx, or from zeros without one."""
    net = Net.new(student)
    x, hx = net.inputs(3, 2)[0], net.random(1, 2, 4)
    if not habits(student).takes_state:
        net.raw(x, hx)
        message = f"{student.asked} gave the same output for two different hx"
        raise Failure(message, cause="hx is ignored. It is the state to start from.")
    with keeping(0.3):
        from_zeros, cause = (
            net(x, 0 * hx)[0],
            "Without hx, it starts from something else. Every call starts from zeros.",
        )
        expect_close(net(x, None)[0], from_zeros, student.asked, cause=cause)


SUBSTANCE = [one_step, sequences]


@gru.check(points=3, needs=[written_out], backed_by=SUBSTANCE)
def hx_and_h_n(student: Student) -> None:
    """forward starts from hx or from zeros, and returns the output and the last state"""
    habits(student)
    expect_all(student, {expect_first_state: 0, expect_both_results: 0})
