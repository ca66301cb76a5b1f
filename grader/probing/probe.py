"""The decorator that makes a function a probe."""

import inspect
import os
import re
import reprlib
import string
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, Protocol, TypeVar

import numpy as np

from .values import conform, hints_of

IN_CHILD = "SEQLAB_CHILD" in os.environ

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

PROBES: dict[str, "Probe[..., Any]"] = {}


class Asked(Protocol):
    def ask(self, probe: "Probe[..., Any]", arguments: dict[str, Any]) -> Any: ...


class Probe(Generic[Arguments, Answer]):
    def __init__(self, function: Callable[Arguments, Answer], words: str, at: str, grad: bool, finite: bool) -> None:
        self.function, self.grad, self.finite = function, grad, finite
        self.name = f"{function.__module__}.{function.__name__}"
        self.signature = inspect.signature(function)
        self._words, self._at = words, at
        PROBES[self.name] = self

    def __call__(self, student: Asked, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
        """In the judge: have the student's child run it."""
        bound = self.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return student.ask(self, bound.arguments)

    def words(self, arguments: dict[str, Any]) -> str:
        """The call, as the student would write it."""
        return _Wording().format(self._words, **arguments).replace("(, ", "(")

    def functions(self, arguments: dict[str, Any]) -> list[str]:
        """The names that the student's function which makes the answer may have."""
        if self._at:
            return [self._at.format(**arguments)]
        return [*re.findall(r"(\w+)\(", self.words(arguments))[::-1], "forward"]

    def run(self, arguments: dict[str, Any]) -> Answer:
        """In the child: call the function with what came through the pipe."""
        hints = hints_of(self.function)
        typed: dict[str, Any] = {}
        for name, value in arguments.items():
            if self.signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
                typed |= value
            else:
                typed[name] = conform(value, hints[name], finite=False)
        function: Callable[..., Answer] = self.function
        return function(**typed)

    def accept(self, value: Any) -> Answer:
        """In the judge: the child's answer as the annotation describes it, or Mismatch."""
        return conform(value, hints_of(self.function)["return"], self.finite)


def probe(
    words: str, at: str = "", grad: bool = True, finite: bool = True
) -> Callable[[Callable[Arguments, Answer]], Probe[Arguments, Answer]]:
    """Make a function run in the child when a check calls it, with the student as a first argument.

    `words` is the call as the student would write it, with the arguments in braces. `at` names the student's
    function that a wrong answer points to, where `words` doesn't. Without `grad`, it runs under torch.no_grad().
    Without `finite`, the answer may hold NaN and infinity.
    """
    return lambda function: Probe(function, words, at, grad, finite)


class _Wording(string.Formatter):
    """{x} is a short repr, or a large array's shape. {x!s} is text as it is, and {x:keywords} a dict as `, k=v`."""

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        return _Verbatim(value) if conversion == "s" else value

    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec == "keywords":
            return "".join(f", {name}={short(item)}" for name, item in value.items())
        return format(value, format_spec) if format_spec or isinstance(value, _Verbatim) else short(value)


class _Verbatim(str):
    pass


def short(value: Any) -> str:
    """A value for a message: whole if it is small, and else its start or its shape."""
    if isinstance(value, np.ndarray):
        return str(value.tolist()) if value.size <= 12 and value.dtype.kind != "f" else f"tensor of shape {value.shape}"
    if isinstance(value, str):
        return repr(str(value)) if len(value) <= 30 else f"{str(value[:12])!r}... of {len(value)} characters"
    return reprlib.repr(value)
