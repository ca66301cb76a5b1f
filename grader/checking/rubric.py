"""An assignment is parts, and a part is checks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ..datasets import Targets, Track
from ..sandbox.policy import Limits
from .ramp import Ramp

if TYPE_CHECKING:
    from .student import Student

CheckFunction = Callable[["Student"], float | None]


@dataclass(frozen=True, eq=False)
class Check:
    """A function that raises Failure, or returns None for full marks, or returns the share that was earned."""

    name: str
    title: str
    points: float  # a weight: the checks share their part's points in this proportion
    run: CheckFunction
    needs: tuple["Check", ...]
    backed_by: tuple["Check", ...]


@dataclass(eq=False)
class Part:
    """Checks that share one child and one budget. Parts run side by side, and know nothing of each other."""

    name: str
    points: float
    targets: dict[str, Ramp]
    limits: Limits
    code: tuple[str, ...] = ()  # patterns for the functions that the student writes, such as "model.py:Net.*"
    strictness: float = 1  # a first mistake costs about this many times its check's weight: see marking.py
    checks: list[Check] = field(default_factory=list)

    def check(
        self, points: float, needs: Sequence[Check] = (), backed_by: Sequence[Check] = ()
    ) -> Callable[[CheckFunction], Check]:
        """Add a check, titled by its docstring's first line. One of no points only gives advice.

        It is skipped if one that it `needs` earned nothing, which is for what can't be run otherwise. A check that a
        stub could pass is `backed_by` checks that no stub can: it is always run, and counts if any of them earned.
        """

        def add(function: CheckFunction) -> Check:
            if not function.__doc__ or any(other not in self.checks for other in (*needs, *backed_by)):
                raise ValueError(f"{function.__name__} needs a docstring, and can rely only on checks of its own part")
            title = function.__doc__.splitlines()[0]
            self.checks.append(Check(function.__name__, title, points, function, (*needs,), (*backed_by,)))
            return self.checks[-1]

        return add


@dataclass(eq=False)
class Assignment:
    """Defined as `assignment` in grader/assignments/<name>/rubric.py, beside probes.py and checks*.py."""

    name: str
    title: str
    order: int
    files: tuple[str, ...]  # a package that holds any of these files, or code in any of these folders, submits it
    build: Callable[[Path, Track], None]  # writes the built-in data into an empty folder
    recognises: Callable[[Path], bool]  # whether a folder, by the look of it, holds this assignment's data
    # What a child finds in its data folder, by name there: nothing that it is scored on.
    public_files: Callable[[Path], dict[str, Path]] = lambda folder: {}
    data_packages: tuple[str, ...] = ()  # what the built-in data comes from, by import name: hidden from children
    # For metrics that are alternatives: from a data folder's own (zero, full) by metric, the only ones that count.
    choose_targets: Callable[[Targets], Targets] | None = None
    flat: bool = False  # the built-in data lies in data/ itself, not in data/<name>/
    parts: list[Part] = field(default_factory=list)

    @property
    def ramps(self) -> dict[str, Ramp]:
        """The default targets of all its parts, by metric."""
        return {metric: ramp for part in self.parts for metric, ramp in part.targets.items()}

    def part(
        self,
        name: str,
        points: float,
        targets: dict[str, Ramp] | None = None,
        cpu_seconds: float = Limits.cpu_seconds,
        code: tuple[str, ...] = (),
        strictness: float = 1,
    ) -> Part:
        """Add a part. With `targets`, its last check is that of the trained model."""
        self.parts.append(Part(name, points, targets or {}, Limits(cpu_seconds=cpu_seconds), code, strictness))
        return self.parts[-1]
