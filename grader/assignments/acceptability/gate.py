"""How the checks are put together. Every part first asks about the handout's rule on libraries."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from functools import partial

from ...checking import Check, Failure, Part, Student, expect_each
from ...checking.rubric import CheckFunction
from .probes import imports

CAUSE = "A library that the sheet does not allow is imported. Remove it. Import your own files with a dot."


def gated(part: Part) -> Callable[..., Callable[[CheckFunction], Check]]:
    """Give `part` a first check, which earns nothing. Returns `part.check` for the others, which all need it."""

    @part.check(points=0)
    def allowed_imports(student: Student) -> None:
        """Only torch, numpy, pandas, matplotlib and the standard library are imported"""
        if found := imports(student):
            message = "; ".join(f"{file}, line {line}, imports {library}" for file, line, library in found[:5])
            failure = Failure(message, cause=CAUSE)
            failure.where = f"homework/{found[0][0]}:{found[0][1]}"
            raise failure

    return partial(part.check, needs=[allowed_imports])


def expect_all(student: Student, costs: dict[Callable[[Student], None], float]) -> None:
    """Run the tests of one idea, and report all that fail. Each costs at most its share of the check."""
    failures = {}
    for test, cost in costs.items():
        try:
            test(student)
        except Failure as failure:
            if failure.fault and failure.fault.kind != "exception":  # not written, or past a limit
                raise
            failures[test] = copy(failure)  # `once` raises the same one again
            failures[test].keeps = 1 - cost * (1 - failure.keeps)
    if failures:
        worst = min(failures, key=lambda test: failures[test].keeps)
        with suppress(Failure):  # the place in the student's code, and --explain, go by the latest call
            worst(student)
        # Of failures with one cause, expect_each keeps the last, so the worst is both first and last.
        expect_each(*(partial(_fail, failures[test]) for test in (worst, *failures, worst)))


def _fail(failure: Failure) -> None:
    raise failure
