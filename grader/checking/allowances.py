"""How a check allows for a mistake that another check charges, and how it charges less for a small one."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from functools import partial
from typing import ParamSpec, TypeVar

from .failures import Failure, expect_each
from .student import Student

Arguments = ParamSpec("Arguments")
Form = TypeVar("Form")
Answer = TypeVar("Answer")


def passes(test: Callable[Arguments, object], *args: Arguments.args, **kwargs: Arguments.kwargs) -> bool:
    """Whether the call raises no Failure."""
    try:
        test(*args, **kwargs)
    except Failure:
        return False
    return True


def first_that_runs(attempt: Callable[[Form], Answer], forms: Iterable[Form]) -> Answer:
    """The answer for the first form of a call that does not fail. If all do, the first failure is raised."""
    failures = []
    for form in forms:
        try:
            return attempt(form)
        except Failure as failure:
            failures.append(failure)
            if failure.fault and failure.fault.kind not in ("exception", "unusable"):  # no other form would help
                break
    raise failures[0]


@contextmanager
def keeping(share: float) -> Iterator[None]:
    """The check's main idea has passed, so any failure in this block, an exception too, keeps `share` of its points."""
    try:
        yield
    except Failure as failure:
        if failure.fault and failure.fault.kind in ("unwritten", "import"):
            raise
        lenient = copy(failure)  # `once` raises the same one in other checks
        lenient.keeps = max(failure.keeps, share)
        raise lenient from None


def expect_all(student: Student, tests: Mapping[Callable[[Student], object], float]) -> None:
    """Several ideas that share a check. Each that fails is reported, and alone it keeps at least its share."""
    expect_each(*(partial(keeping(share)(test), student) for test, share in tests.items()))
