"""How a check fails.

A `cause` is stated on evidence only: the answer equals what that mistake gives, or the check shows nothing else.
Anything else is `advice`. Both are shown even on hidden data, so neither quotes the data or the submission.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..probing import Probe
from ..sandbox.protocol import Fault


class Call(NamedTuple):
    probe: Probe[..., Any]
    arguments: dict[str, Any]
    seed: int
    where: str = ""  # the student's function that answered it


LATEST_CALL = ContextVar[Call | None]("LATEST_CALL", default=None)  # to the submission: a Failure is about that one


class Slip(str):
    """A cause that costs only part of a check: the student `keeps` this share of its points."""

    keeps: float

    def __new__(cls, cause: str, keeps: float) -> "Slip":
        slip = super().__new__(cls, cause)
        slip.keeps = keeps
        return slip


class Failure(Exception):
    """The submission is wrong. `message` gives the input, what was expected and what came."""

    def __init__(
        self, message: str, advice: str = "", *, cause: str = "", keeps: float = 0, fault: Fault | None = None
    ) -> None:
        super().__init__(message)
        self.message, self.advice, self.cause, self.fault = message, advice, str(cause), fault
        self.keeps = cause.keeps if isinstance(cause, Slip) else keeps
        self.where = fault.where if fault else ""  # without one, that of the call
        self.call = LATEST_CALL.get()
        self.actual: NDArray[Any] | None = None
        self.expected: NDArray[Any] | None = None


def expect(condition: object, message: str, advice: str = "", *, cause: str = "", keeps: float = 0) -> None:
    if not condition:
        raise Failure(message, advice, cause=cause, keeps=keeps)


def expect_each(*tests: Callable[[], object]) -> None:
    """Run them all, and fail with all that failed. For faults that share a check, so that each can cost more."""
    failures = []
    for test in tests:
        try:
            test()
        except Failure as failure:
            failures.append(failure)
    if failures:
        first, *others = {failure.cause or failure.message: failure for failure in failures}.values()
        for other in others:
            first.message, first.cause = (
                f"{first.message}. Also, {other.message}",
                f"{first.cause} {other.cause}".strip(),
            )
            first.keeps = max(0, first.keeps + other.keeps - 1)
        raise first


def keywords(options: Mapping[str, object]) -> str:
    """For a message: keyword arguments as they follow others in a call."""
    return "".join(f", {name}={value!r}" for name, value in options.items())


def close(actual: ArrayLike, expected: ArrayLike, tolerance: float = 1e-4) -> bool:
    """Whether the shapes are equal, and the values too, within `tolerance` (absolute plus relative)."""
    return np.shape(actual) == np.shape(expected) and np.allclose(actual, expected, rtol=tolerance, atol=tolerance)


def likely(actual: ArrayLike, mistakes: Mapping[str, ArrayLike], tolerance: float = 1e-4) -> str:
    """The first cause in `mistakes`, which maps a cause to what that mistake would give, that fits `actual`."""
    return next((cause for cause, value in mistakes.items() if close(actual, value, tolerance)), "")


def expect_shape(actual: NDArray[Any], shape: tuple[int, ...], what: str, advice: str = "", *, cause: str = "") -> None:
    """Fail unless it has this shape. Axes of size 1 too many or too few, or axes in another order, are named."""
    if actual.shape == shape:
        return
    if not cause and [side for side in actual.shape if side != 1] == [side for side in shape if side != 1]:
        cause = "An axis of size 1 is missing: look for a squeeze() or an index." * (actual.ndim < len(shape))
        cause = cause or "There is an axis of size 1 too many, or in the wrong place."
    elif not cause and sorted(actual.shape) == sorted(shape):
        cause = "The axes are in the wrong order."
    raise Failure(f"{what} gave shape {actual.shape}, expected {shape}", advice, cause=cause)


def expect_close(
    actual: ArrayLike,
    expected: ArrayLike,
    what: str,
    tolerance: float = 1e-4,
    advice: str = "",
    mistakes: Mapping[Any, ArrayLike] | None = None,
    *,
    cause: str = "",
    keeps: float = 0,
) -> None:
    """Fail with the worst difference, and with the cause among `mistakes` that fits, or else with `cause`."""
    got, wanted = np.asarray(actual, dtype=float), np.asarray(expected, dtype=float)
    if close(got, wanted, tolerance):
        return
    fitting = likely(got, mistakes or {}, tolerance)
    expect_shape(got, wanted.shape, what, advice, cause=fitting)
    with np.errstate(invalid="ignore", over="ignore"):
        worst = np.unravel_index(np.where(got == wanted, 0, np.abs(got - wanted)).argmax(), got.shape)
    place = f" at {[int(index) for index in worst]}" if worst else ""
    message = f"{what} gave {got[worst]:.6g}{place}, expected {wanted[worst]:.6g}"
    failure = Failure(message, advice, cause=fitting or cause, keeps=keeps)
    failure.actual, failure.expected = got, wanted
    raise failure


@contextmanager
def explaining(advice: str = "", causes: Mapping[str, str] | None = None) -> Iterator[None]:
    """Give `advice` to a wrong answer in the block, and a cause to any failure whose message fits its pattern."""
    try:
        yield
    except Failure as failure:
        for pattern, cause in (causes or {}).items():
            if re.search(pattern, failure.message):
                failure.cause = str(cause)
                failure.keeps = cause.keeps if isinstance(cause, Slip) else failure.keeps
                break
        if failure.fault is None:
            failure.advice = failure.advice or advice
        raise
