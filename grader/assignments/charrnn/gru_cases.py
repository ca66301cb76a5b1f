"""One call of a GRU, put to the submission and to torch's own layer in a clean child."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...checking import Array, Student, close, expect_close, hinting

Values = NDArray[np.floating[Any]]
Results = dict[str, Values]

PARAMETERS = {str: ([int], str, bool)}  # what the probe gru_parameters returns


def spelled(options: dict[str, Any]) -> str:
    return f"GRU({', '.join(f'{name}={value}' for name, value in options.items())})"


@dataclass(frozen=True)
class Case:
    options: dict[str, Any]
    weights: dict[str, Values]
    x: Values
    hx: Values | None
    training: bool = True
    mixture: list[Values] | None = None  # asks for gradients

    def __str__(self) -> str:
        mode, state = "" if self.training else ".eval()", "" if self.hx is None else f" and hx {self.hx.shape}"
        return f"{spelled(self.options)}{mode} on an input {self.x.shape}{state}"

    def with_weights(self, change: Callable[[str, list[Values]], list[Values]]) -> "Case":
        """`change` gets each parameter's name and its blocks for r, z and n."""
        weights = {name: np.concatenate(change(name, np.split(array, 3))) for name, array in self.weights.items()}
        return replace(self, weights=weights)


@dataclass(frozen=True)
class Bench:
    student: Student

    def case(self, length: int, batch: int | None, with_state: bool = True, **options: Any) -> Case:
        """Random weights and inputs. With no `batch` there is no batch axis."""
        options = {"input_size": 3, "hidden_size": 4} | options

        def random(*shape: int) -> Values:
            return self.student.rng.uniform(-1, 1, shape).astype(options.get("dtype", "float32"))

        layout = self.student.oracle.call("gru_parameters", "nn.GRU", PARAMETERS, options=options, oracle=True)
        weights = {name: random(*shape) / shape[-1] ** 0.25 for name, (shape, *_) in layout.items()}
        rows = [] if batch is None else [batch]
        steps = [*rows, length] if options.get("batch_first") else [length, *rows]
        states = sum(name.startswith("weight_hh") for name in weights)
        hx = random(states, *rows, options["hidden_size"]) if with_state else None
        return Case(options, weights, 2 * random(*steps, options["input_size"]), hx)

    def with_gradients(self, case: Case) -> Case:
        outputs = itemgetter("output", "h_n")(self.expected(case))
        return replace(case, mixture=[self.student.rng.normal(size=each.shape).astype(each.dtype) for each in outputs])

    def expected(self, case: Case) -> Results:
        return dict(self.student.oracle.call("gru_run", "nn.GRU", {str: Array(...)}, **vars(case), oracle=True))

    def actual(self, case: Case, names: Iterable[str] = ("output",)) -> Results:
        returns = {name: Array(...) for name in names}
        return dict(self.student.call("gru_run", str(case), returns, **vars(case)))

    def fits(self, case: Case, theirs: Case) -> bool:
        """Whether the submission's output for `case` is torch's for `theirs`."""
        return close(self.actual(case)["output"], self.expected(theirs)["output"])

    def compare(self, case: Case, hint: str, diagnose: Callable[[], str] = str, tolerance: float = 1e-4) -> None:
        """Fail unless all results are torch's. `diagnose` may name a cause for a wrong output."""
        results = self.expected(case)
        with hinting(hint):
            actual = self.actual(case, results)
        for name, expected in results.items():
            if close(actual[name], expected, tolerance):
                continue
            if name == "output":
                hint = diagnose() or hint
            elif name == "h_n":
                hint = "The output is right and h_n is not. It holds the state that each layer and direction ended in."
            elif name.endswith("after the call"):
                hint = "forward changes its arguments. Make new tensors instead of writing into the old ones."
            expect_close(actual[name], expected, f"{case}: {name}", tolerance, hint)
