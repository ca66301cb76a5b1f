"""How a check fails."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Fault:
    """Why a call gave no answer. All of it may come from the submission."""

    kind: str  # exception, unwritten, unusable, rule or limit
    message: str
    where: str = ""
    traceback: str = ""


class Failure(Exception):
    """The submission is wrong. `message` gives the input, what was expected and what came; `hint` the likely cause.

    A hint is shown even on hidden data, where the message is not, so it never quotes the data or the submission.
    """

    def __init__(self, message: str, hint: str = "", fault: Fault | None = None) -> None:
        super().__init__(message)
        self.message, self.hint, self.fault = message, hint, fault


def expect(condition: object, message: str, hint: str = "") -> None:
    if not condition:
        raise Failure(message, hint)


def keywords(options: Mapping[str, object]) -> str:
    """For a message: keyword arguments as they follow others in a call."""
    return "".join(f", {name}={value!r}" for name, value in options.items())


def close(actual: ArrayLike, expected: ArrayLike, tolerance: float = 1e-4) -> bool:
    """Whether the shapes are equal, and the values too, within `tolerance` (absolute plus relative)."""
    return np.shape(actual) == np.shape(expected) and np.allclose(actual, expected, rtol=tolerance, atol=tolerance)


def likely(actual: ArrayLike, mistakes: Mapping[str, ArrayLike], tolerance: float = 1e-4) -> str:
    """The first hint in `mistakes`, which maps a hint to what that mistake would give, that fits `actual`."""
    return next((hint for hint, value in mistakes.items() if close(actual, value, tolerance)), "")


def expect_close(
    actual: ArrayLike,
    expected: ArrayLike,
    what: str,
    tolerance: float = 1e-4,
    hint: str = "",
    mistakes: Mapping[str, ArrayLike] | None = None,
) -> None:
    """Fail with the worst difference, and with the hint of a mistake that fits, or else with `hint`."""
    got, wanted = np.asarray(actual, dtype=float), np.asarray(expected, dtype=float)
    if close(got, wanted, tolerance):
        return
    hint = likely(got, mistakes or {}, tolerance) or hint
    expect(got.shape == wanted.shape, f"{what} has shape {got.shape}, expected {wanted.shape}", hint)
    with np.errstate(invalid="ignore", over="ignore"):
        worst = np.unravel_index(np.where(got == wanted, 0, np.abs(got - wanted)).argmax(), got.shape)
    place = f" at {[int(index) for index in worst]}" if worst else ""
    raise Failure(f"{what} gave {got[worst]:.6g}{place}, expected {wanted[worst]:.6g}", hint)


@contextmanager
def hinting(hint: str) -> Iterator[None]:
    """Give `hint` to a failure in the block that has none, unless its cause is known already."""
    try:
        yield
    except Failure as failure:
        if not failure.hint and (failure.fault is None or failure.fault.kind == "exception"):
            failure.hint = hint
        raise
