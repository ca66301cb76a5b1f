"""Each check of a handout's homework/ as a pytest test. It is the same judge, with the same messages."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from seqlab.data import DataError

from . import assignments
from .course import read_course
from .judge import grade
from .report.terminal import describe
from .results import CheckResult
from .sandbox.launcher import Launcher
from .settings import Settings
from .submission import SubmissionError

__all__ = ["graded", "test_check"]

Graded = Callable[[str, str], dict[str, CheckResult]]
CHECKS = [
    pytest.param(assignment.name, part.name, check.name, id=f"{assignment.name}.{part.name}.{check.name}")
    for assignment in map(read_course().apply, assignments.load_all())
    for part in assignment.parts
    for check in part.checks
]


@pytest.fixture(scope="session")
def graded(pytestconfig: pytest.Config) -> Iterator[Graded]:
    """Grades a part when one of its tests first asks."""
    with Launcher() as launcher, pytest.MonkeyPatch.context() as patch:
        patch.chdir(pytestconfig.rootpath)  # an editor may start anywhere

        @functools.cache
        def results(assignment: str, part: str) -> dict[str, CheckResult]:
            report = grade(Path("homework"), launcher, Settings((assignment,), parts=(f"{assignment}.{part}",)))
            return {check.name: check for check in report.checks}

        yield results


@pytest.mark.parametrize(("assignment", "part", "check"), CHECKS)
def test_check(assignment: str, part: str, check: str, graded: Graded) -> None:
    try:
        result = graded(assignment, part)[check]
        # A check that the grader skips earns nothing, so here it fails: unwritten code must not look finished.
        lines = (
            [] if result.status == "passed" else [f"{result.status}: {result.title}", *describe(result), result.where]
        )
    except (SubmissionError, DataError) as error:
        lines = [str(error)]
    if lines:
        pytest.fail("\n".join(map(str, lines)), pytrace=False)
