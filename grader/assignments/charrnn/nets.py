"""The student's GRU with weights that the judge chose.

Only one step is compared with the equations. All else is compared with the student's own simpler GRU, so each
mistake is charged once, whatever it is and whatever the parameters are called.
"""

import math
import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ...checking import Student, close, expect, expect_shape, once
from ...checking.allowances import first_that_runs
from ...checking.properties import expect_repeatable
from ...probing import Floats
from .probes import Options, gru_run, gru_weights

SIZES = {"input_size": 3, "hidden_size": 4}


class Habits(NamedTuple):
    """What the plainest call shows, and every other check allows for."""

    takes_state: bool
    place: int  # of the output among the results
    transposed: bool  # the output has B first
    one_step: bool  # the output has one step only
    output_fits: bool
    h_n_fits: bool


@dataclass(frozen=True)
class Net:
    student: Student
    options: Options
    weights: dict[str, Floats]

    @classmethod
    def new(cls, student: Student, **options: Any) -> "Net":
        net = cls(student, SIZES | options, {})
        return replace(net, weights={name: net.random(*shape) / max(shape) ** 0.25 for name, shape in net.shapes()})

    def shapes(self, **changes: Any) -> list[tuple[str, tuple[int, ...]]]:
        found = gru_weights(self.student, self.options | changes).items()
        sound = ((name, each.shape) for name, each in found if each.role != "buffer" and 0 < len(each.shape) < 5)
        return [(name, shape) for name, shape in sound if min(shape) > 0 and math.prod(shape) < 1e6]

    def but(self, **changes: Any) -> "Net":
        return replace(self, options=self.options | changes)

    def split(self, first: Options, second: Options, suffix: str, new_suffix: str) -> tuple["Net", "Net"]:
        """Two smaller GRUs that share out these weights: by torch's names, or else in the order of their making."""
        own, wanted = dict(self.shapes(**first)), dict(self.shapes(**second))
        rest = [name for name in self.weights if name not in own]
        renamed = {re.sub(suffix, new_suffix, name): name for name in rest}
        rest = [renamed[name] for name in wanted] if renamed.keys() == wanted.keys() else rest
        option = next(iter(first))
        message = f"{option}={self.options[option]} adds {len(rest)} parameters to those of {option}={first[option]}"
        expect(rest, message, cause=f"With {option}, the new layer or direction has no parameters of its own.")
        shapes = [np.shape(self.weights.get(name, ())) for name in [*own, *rest]]
        message = f"{message}, and all of them have the shapes {shapes}, expected {[*own.values(), *wanted.values()]}"
        expect(shapes == [*own.values(), *wanted.values()], message, "The docstring of __init__ gives the shapes.")
        others = {name: self.weights[source] for name, source in zip(wanted, rest, strict=True)}
        return self.but(**first), replace(self.but(**second), weights=others)

    def random(self, *shape: int) -> Floats:
        return self.student.rng.uniform(-1, 1, shape).astype(self.options.get("dtype", "float32"))

    def inputs(self, length: int, batch: int) -> tuple[Floats, Floats]:
        """An input with time first, and a state. They are one step, and zeros, for a GRU that takes no more."""
        rows = self.options.get("num_layers", 1) * (1 + self.options.get("bidirectional", False))
        habit = habits(self.student)
        hx = self.random(rows, batch, self.options["hidden_size"]) * habit.takes_state
        return 2 * self.random(1 if habit.one_step else length, batch, self.options["input_size"]), hx

    def raw(self, x: Floats, hx: Floats | None, mode: str = "training", gpu: bool = False) -> tuple[list[Floats], bool]:
        return gru_run(self.student, self.options, self.weights, x, hx, mode, gpu)

    def __call__(
        self, x: Floats, hx: Floats | None, mode: str = "training", gpu: bool = False
    ) -> tuple[Floats, Floats]:
        """(output, h_n), put right where the plainest call shows a habit. A wrong h_n is replaced by zeros."""
        habit = habits(self.student)
        results, _ = self.raw(x, hx if habit.takes_state else None, mode, gpu)
        expect(len(results) > max(habit.place, habit.h_n_fits), f"{self.student.asked} gave {len(results)} results")
        output, time = results[habit.place], int(x.ndim == 3 and self.options.get("batch_first", False))
        shape = [*x.shape[:-1], self.options["hidden_size"] * (1 + self.options.get("bidirectional", False))]
        if not habit.output_fits:
            output = output.swapaxes(0, 1) if habit.transposed and output.ndim == 3 else output
            shape[time] = max(1, output.size * shape[time] // int(np.prod(shape)))
            output = output.reshape(shape) if output.size == np.prod(shape) else output
        expect_shape(output, tuple(shape), f"the output of {self.student.asked}")
        return output, results[1] if habit.h_n_fits else np.zeros(() if hx is None else hx.shape)

    def step(self, x: Floats, h: Floats) -> Floats:
        """The state (B, H) after one input (B, I). A GRU that can't take one step alone gets a second."""
        return first_that_runs(lambda length: self(np.stack([x] * length), h[None]), (1, 2))[0][0]


@once
def habits(student: Student) -> Habits:
    net = Net.new(student)
    x, hx = 2 * net.random(5, 2, 3), net.random(1, 2, 4)
    results, (x, state) = first_that_runs(lambda call: (net.raw(*call)[0], call), [(x, hx), (x, None), (x[:1], hx)])
    expect(results, f"{student.asked} gave no results", cause="It returns nothing: a return is missing.")
    shape, sizes = (len(x), 2, 4), [each.size for each in results]
    place = sizes.index(8 * len(x)) if 8 * len(x) in sizes else 0
    output = results[place]

    def run(x: Floats, state: Floats | None = state) -> Floats:
        return (net.raw(x, state)[0] + results)[place]

    expect_repeatable(student, run, x)
    message = f"{student.asked} gave the same output for two different inputs"
    expect(not close(run(-x), output), message, cause="The output does not depend on the input.")
    takes_state = state is not None and not close(run(x, -hx), output)
    h_n_fits = place == 0 and len(results) == 2 and close(results[1], np.resize(output.ravel()[-8:], hx.shape))
    return Habits(takes_state, place, output.shape == (2, 5, 4), output.size == 8, output.shape == shape, h_n_fits)
