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
from .data_files import data_files

GRADER = assignments.HOME.parent
NO_BEARING = {"staff", "report", "assignments", "__main__.py"}  # on a score, or counted with an assignment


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


@functools.cache
def of_grader() -> str:
    return of_files({name: path for name, path in files_under(GRADER).items() if name.split("/")[0] not in NO_BEARING})


def of_rubric(name: str, course: Course, time_factor: float) -> str:
    """The assignment's checks, with the course's points and the time limits."""
    terms = asdict(course.of(name)) | {"manual": None}
    files = {file: path for file, path in files_under(assignments.HOME / name).items() if file != "staff.py"}
    return of_values(of_files(files), terms, float(time_factor))


def of_data(name: str, root: Path) -> str:
    return of_files(data_files(assignments.load(name), root))


def of_assignments(names: Iterable[str], course: Course, root: Path, time_factor: float) -> dict[str, dict[str, str]]:
    return {
        name: {"grader": of_grader(), "rubric": of_rubric(name, course, time_factor), "data": of_data(name, root)}
        for name in names
    }
