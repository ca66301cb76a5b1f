"""Finding which mistakes give an answer, and charging for each of them once."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ...checking import Check, Failure, Slip, Student, close, expect_close
from ...probing import Floats

Found = TypeVar("Found")
Mistakes = Mapping[str, Mapping[str, Any]]  # for an argument of a formula: each cause, with the value that it gives it


class Fit(NamedTuple):
    """An answer, and the fewest mistakes that make a formula give it."""

    got: Floats
    expected: Floats
    asked: str
    causes: dict[str, str] | None  # by argument; None if no mistake that we know explains it
    arguments: dict[str, Any]  # the formula's, as the student has them

    def expect(self, advice: str, *ideas: str) -> None:
        """Fail for the mistakes in these arguments, or else in any, and for an answer that nothing explains."""
        causes = [cause for idea, cause in (self.causes or {}).items() if idea in ideas or not ideas]
        if causes or self.causes is None:
            expect_close(self.got, self.expected, self.asked, 1e-5, "" if causes else advice, cause=joined(causes))


def fit(
    student: Student, got: ArrayLike, formula: Callable[..., Any], mistakes: Mistakes, known: Fit | None = None
) -> Fit:
    """Try no mistake, each one, and each two. Those of `known` are already charged, so they are taken as given."""
    got, given, right = np.asarray(got, dtype=float), known.arguments if known else {}, formula()
    counts = range(3 if got.size < 1000 and np.isfinite(got).all() else 1)  # a large answer only shows that it differs
    for ideas in itertools.chain(*(itertools.combinations(mistakes, count) for count in counts)):
        for causes in itertools.product(*(mistakes[idea] for idea in ideas)):
            arguments = given | {idea: mistakes[idea][cause] for idea, cause in zip(ideas, causes, strict=True)}
            with suppress(ValueError, IndexError):  # that mistake can't be made at these shapes
                if close(got, formula(**arguments) if arguments else right, 2e-4):
                    return Fit(got, right, student.asked, dict(zip(ideas, causes, strict=True)), arguments)
    return Fit(got, right, student.asked, {} if close(got, right, 2e-4) else None, given)


def joined(causes: Iterable[str]) -> str:
    """Several causes as one, which costs what they cost together."""
    costs = {cause: 1 - getattr(cause, "keeps", 0) for cause in causes}
    return Slip(" ".join(costs), max(0, 1 - sum(costs.values()))) if costs else ""


def either(check: Callable[[bool], Found]) -> Found:
    """Run `check(False)`, and if that fails `check(True)`, with stand-ins for code that other checks have marked."""
    try:
        return check(False)
    except Failure as own:
        try:
            return check(True)
        except Failure as other:
            raise (own if own.keeps > other.keeps or (other.fault and not own.fault) else other) from None


def passes(student: Student, *checks: Check) -> bool:
    """Whether those checks find nothing, so that a failure after them is a new mistake."""
    try:
        return all(check.run(student) is None for check in checks)
    except Failure:
        return False


def normal(student: Student, *shape: int) -> Floats:
    return student.rng.normal(size=shape).astype(np.float32)
