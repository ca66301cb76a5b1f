"""Fingerprints of all that a grade depends on. A result is kept for as long as they stay the same."""

import functools
import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import IO

from .. import assignments
from ..course import Course
from ..settings import Settings
from .data_files import data_files

GRADER = assignments.HOME.parent
SEQLAB = GRADER.with_name("seqlab")
# These have no bearing on a score, or are counted with an assignment.
NO_BEARING = tuple(f"grader/{name}" for name in ("staff/", "report/", "assignments/", "__main__.py"))


def digest(stream: IO[bytes]) -> str:
    total = hashlib.sha256()
    while chunk := stream.read(1 << 20):
        total.update(chunk)
    return total.hexdigest()


def of_values(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def of_files(files: Mapping[str, Path]) -> str:
    digests = {}
    for name, path in files.items():
        with path.open("rb") as stream:
            digests[name] = digest(stream)
    return of_values(digests)


def files_under(folder: Path) -> dict[str, Path]:
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("[!.]*") if path.is_file()}
    return {name: path for name, path in files.items() if "__pycache__" not in name}


def code_files() -> dict[str, Path]:
    """The grader, and the library that it and the submissions import, by their names in a checkout."""
    return {f"{top.name}/{name}": path for top in (GRADER, SEQLAB) for name, path in files_under(top).items()}


@functools.cache
def of_grader() -> str:
    files = {name: path for name, path in code_files().items() if not name.startswith(NO_BEARING)}
    return of_files(files | {"corrections": GRADER / "staff/corrections.py"})


def of_rubric(name: str, course: Course, time_factor: float) -> str:
    """The assignment's checks, with the course's points and the time limits."""
    terms = asdict(course.of(name)) | {"manual": None}
    files = {file: path for file, path in files_under(assignments.HOME / name).items() if file != "staff.py"}
    return of_values(of_files(files), terms, float(time_factor))


def of_data(name: str, root: Path) -> str:
    return of_files(data_files(assignments.load(name), root))


def of_assignments(
    settings: Settings, course: Course, handouts: Mapping[str, Iterable[str]]
) -> dict[str, dict[str, str]]:
    """The data counts with its seed. The handouts count once there is a later one, which may correct an earlier."""
    found = {}
    for name in settings.assignments:
        issued = list(handouts.get(name, ()))
        data = of_values(of_data(name, settings.data), settings.seed)
        found[name] = {"grader": of_grader(), "rubric": of_rubric(name, course, settings.time_factor), "data": data}
        found[name] |= {"handouts": of_values(issued)} if len(issued) > 1 else {}
    return found
