"""A folder for each assignment, found by looking: nothing else in the grader knows their names.

rubric.py     `assignment`, and its parts
checks*.py    the checks, which run in the judge
probes.py     what they ask the child to run; it imports torch there only
"""

import functools
import importlib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..checking import Assignment

HOME = Path(__file__).parent


def available() -> list[str]:
    return sorted(path.parent.name for path in HOME.glob("*/rubric.py"))


def rubric(name: str) -> "Assignment":
    """The assignment, perhaps without its checks, which take longer to import."""
    return importlib.import_module(f".{name}.rubric", __name__).assignment


@functools.cache
def load(name: str) -> "Assignment":
    assignment = rubric(name)
    for path in sorted((HOME / name).glob("checks*.py")):
        importlib.import_module(f".{name}.{path.stem}", __name__)
    return assignment


def load_all(chosen: Iterable[str] = ()) -> "list[Assignment]":
    """The chosen assignments, or all of them, in the course's order."""
    return sorted(map(load, set(chosen) or available()), key=lambda assignment: assignment.order)


def markers(chosen: Iterable[str] = ()) -> list[str]:
    """The files and folders by which a submission's package is found, for the assignments that `load_all` gives."""
    return [marker for each in load_all(chosen) for marker in each.files]
