"""The course's own settings, from course.toml: points, given parts, parts marked by a person, and a penalty."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from seqlab.data import DataError, read_text

from . import assignments
from .checking import Assignment

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

FILE = Path(__file__).resolve().parents[1] / "course.toml"
IMPORT_GATE = "allowed_imports"  # the name of the check, in any part, whose failure brings the penalty
MAX_POINTS = 10_000


@dataclass(frozen=True)
class AssignmentSettings:
    """What the course changes in one assignment."""

    points: dict[str, float] = field(default_factory=dict)  # by part, in place of the rubric's
    given: tuple[str, ...] = ()  # parts that are handed out working, and not graded
    manual: dict[str, float] = field(default_factory=dict)  # further parts, which a person marks, with their points
    forbidden_import_penalty: float = 1.0  # the share of the grader's points that is lost


@dataclass(frozen=True)
class Course:
    terms: dict[str, AssignmentSettings] = field(default_factory=dict)  # by assignment
    honour_code: str = ""

    def of(self, name: str) -> AssignmentSettings:
        return self.terms.get(name, AssignmentSettings())

    def apply(self, assignment: Assignment) -> Assignment:
        """The assignment as this course grades it."""
        terms = self.of(assignment.name)
        graded = [part for part in assignment.parts if part.name not in terms.given]
        return replace(assignment, parts=[replace(p, points=terms.points.get(p.name, p.points)) for p in graded])


def read_course(path: Path | None = None) -> Course:
    """The settings in `path`. Without one, those in the course.toml beside grader/, or else the defaults."""
    if path is None and not FILE.exists():
        return Course()
    return parse_course(read_text(path or FILE), str(path or FILE))


def parse_course(text: str, label: str = FILE.name) -> Course:
    """Raises DataError, naming `label` and the setting, for anything that it does not understand."""
    try:
        tables = tomllib.loads(text)
        honour_code = tables.pop("honour_code", "")
        _require(isinstance(honour_code, str), "honour_code must be text in quotes")
        _known(tables, [*assignments.available(), "honour_code"], "the file has")
        return Course({name: _terms(name, table) for name, table in tables.items()}, honour_code.strip())
    except (ValueError, RecursionError) as error:
        raise DataError(f"{label}: {error}") from None


def _terms(name: str, table: Any) -> AssignmentSettings:
    _require(isinstance(table, dict), f"{name} must be a section, headed [{name}]")
    _known(table, vars(AssignmentSettings()), f"[{name}] has")
    rubric = assignments.load(name).parts
    parts = [part.name for part in rubric]
    points, manual = (_points(table.get(key, {}), f"[{name}] {key}") for key in ("points", "manual"))
    given, penalty = table.get("given", []), table.get("forbidden_import_penalty", 1.0)
    _require(isinstance(given, list), f'[{name}] given must be a list, such as ["{parts[0]}"]')
    _known(given, parts, f"[{name}] given has")
    _known(points, parts, f"[{name}] points has")
    _require(set(given) != set(parts), f"[{name}] gives every part, which leaves nothing to grade")
    for part in manual:
        _require(part.isidentifier(), f"[{name}] manual: name the part {part!r} with letters, digits and _ only")
        _require(part not in parts, f"[{name}] manual: the grader has a part called {part}, so choose another name")
    _require(_is_number(penalty, 1), f"[{name}] forbidden_import_penalty must be a share from 0 to 1, such as 0.25")
    has_gate = any(check.name == IMPORT_GATE for part in rubric for check in part.checks)
    _require(has_gate or penalty == 1, f"[{name}] sets forbidden_import_penalty, but {name} forbids no imports")
    return AssignmentSettings(points, tuple(part for part in parts if part in given), manual, penalty)


def _points(table: Any, label: str) -> dict[str, float]:
    _require(isinstance(table, dict), f"{label} must look like {{ part = 10 }}")
    for part, points in table.items():
        _require(_is_number(points, MAX_POINTS), f"{label}: {part} must be a number from 0 to {MAX_POINTS:,}")
    return dict(table)


def _is_number(value: Any, largest: float) -> bool:
    return type(value) in (int, float) and 0 <= value <= largest


def _known(found: Iterable[Any], choices: Iterable[str], subject: str) -> None:
    names = list(choices)
    for name in found:
        _require(name in names, f"{subject} {name!r}, which is none of {', '.join(names)}")


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise ValueError(message)
