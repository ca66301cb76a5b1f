"""The course's own settings, from course.toml: what is graded, for how many points, and when it is due."""

import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

from seqlab.data import DataError, read_text

from .checking import Assignment

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

FILE = Path(__file__).resolve().parents[1] / "course.toml"
IMPORT_GATE = "allowed_imports"  # the name of the check, in any part, whose failure brings the penalty


@dataclass(frozen=True)
class AssignmentSettings:
    """What the course changes in one assignment."""

    points: dict[str, float] = field(default_factory=dict)  # by part, in place of the rubric's
    given: tuple[str, ...] = ()  # parts that are handed out working, and not graded
    manual: dict[str, float] = field(default_factory=dict)  # further parts, which a person marks, with their points
    forbidden_import_penalty: float = 1.0  # the share of the grader's points that is lost


@dataclass(frozen=True)
class Schedule:
    """When one assignment is due, what lateness costs, and who works together. Only class grading uses it."""

    due: str | None = None
    timezone: str | None = None
    per_day: float = 0  # the share of the points earned that each day begun costs
    cap: float = 1  # the largest share that those days can cost
    cutoff_days: float | None = None  # work that is later than this earns nothing
    grace_minutes: float = 0
    slip_days: int = 0  # free late days, for the whole term
    max_slip_days: int | None = None  # how many of them may go to this assignment
    pass_mark: float | None = None  # the share of the points that is satisfactory
    extensions: Path | None = None
    roster: Path | None = None
    groups: Path | None = None


@dataclass(frozen=True)
class Course:
    terms: dict[str, AssignmentSettings] = field(default_factory=dict)  # by assignment
    honour_code: str = ""
    schedules: dict[str, Schedule] = field(default_factory=dict)  # by assignment
    source: Path | None = field(default=None, compare=False)  # the file that it was read from

    def of(self, name: str) -> AssignmentSettings:
        return self.terms.get(name, AssignmentSettings())

    def schedule(self, name: str) -> Schedule:
        return self.schedules.get(name, Schedule())

    def apply(self, assignment: Assignment) -> Assignment:
        """The assignment as this course grades it."""
        terms = self.of(assignment.name)
        graded = [part for part in assignment.parts if part.name not in terms.given]
        return replace(assignment, parts=[replace(p, points=terms.points.get(p.name, p.points)) for p in graded])


def read_course(path: Path | None = None) -> Course:
    """The settings in `path`, or else in this folder's course.toml, or else in the one beside grader/."""
    path = path or next((file for file in (Path(FILE.name), FILE) if file.exists()), None)
    if path is None:
        return Course()
    return replace(parse_course(read_text(path), str(path), path.parent), source=path)


def parse_course(text: str, label: str = FILE.name, folder: Path = Path()) -> Course:
    """Raises DataError, naming `label` and the key, for anything that it does not understand.

    The files that it names are looked for in `folder`.
    """
    try:
        tables = tomllib.loads(text)
        if tables.keys() <= {"honour_code"} and isinstance(honour_code := tables.get("honour_code", ""), str):
            return Course(honour_code=honour_code.strip())
        from .course_schema import validated  # pydantic is slow to import, and most handouts change nothing

        terms, honour_code, schedules = validated(tables, folder, IMPORT_GATE)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{label}: {error}") from None
    return Course(
        {name: AssignmentSettings(**each) for name, each in terms.items()},
        honour_code,
        {name: Schedule(**each) for name, each in schedules.items()},
    )
