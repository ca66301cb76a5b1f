"""An assignment is parts, and a part is checks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ..datasets import Track
from ..sandbox.policy import Limits

if TYPE_CHECKING:
    from .student import Student

CheckFunction = Callable[["Student"], float | None]


@dataclass(frozen=True)
class Ramp:
    """A metric earns nothing at `zero` and everything at `full`, in a straight line. Either may be the larger."""

    zero: float
    full: float

    def share(self, value: float) -> float:
        return min(1.0, max(0.0, (value - self.zero) / (self.full - self.zero)))


@dataclass(frozen=True, eq=False)
class Check:
    """A function that raises Failure, or returns None for full marks, or returns the share that was earned."""

    name: str
    title: str
    points: float  # a weight: the checks share their part's points in this proportion
    run: CheckFunction
    needs: tuple["Check", ...]


@dataclass(eq=False)
class Part:
    """Checks that share one child and one budget. Parts run side by side, and know nothing of each other."""

    name: str
    points: float
    targets: dict[str, Ramp]
    limits: Limits
    preload: tuple[str, ...]
    checks: list[Check] = field(default_factory=list)

    def check(self, points: float, needs: Sequence[Check] = ()) -> Callable[[CheckFunction], Check]:
        """Add a check, titled by its docstring's first line. It is skipped unless all that it `needs` passed."""

        def add(function: CheckFunction) -> Check:
            if not function.__doc__ or any(need not in self.checks for need in needs):
                raise ValueError(f"{function.__name__} needs a docstring, and can rely only on checks of its own part")
            self.checks.append(Check(function.__name__, function.__doc__.splitlines()[0], points, function, (*needs,)))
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
        preload: tuple[str, ...] = (),
    ) -> Part:
        """Add a part. `preload` names slow imports that its children share: an optimizer needs "torch._dynamo"."""
        self.parts.append(Part(name, points, targets or {}, Limits(cpu_seconds=cpu_seconds), preload))
        return self.parts[-1]
