"""The handout's rule on libraries, which every part asks about before anything else."""

from collections.abc import Callable
from functools import partial

from ...checking import Check, Failure, Part, Student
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
