"""Places in the student's files. A child's word for one is checked before a report shows it."""

import re
from collections.abc import Iterable
from pathlib import Path

from .checking import Assignment
from .working_folder import PACKAGE, VARIANT

WHERE = re.compile(rf"((?:{PACKAGE}|{VARIANT})(?:/[^/\\:.][^/\\:]*)+\.py):([1-9]\d{{0,6}})")


def own_files(folder: Path, assignment: Assignment) -> list[Path]:
    """The assignment's source files in the package under `folder`."""
    package = folder / PACKAGE
    if folders := [package / name for name in assignment.files if (package / name).is_dir()]:
        return [file for each in folders for file in sorted(each.rglob("*.py"))]
    return sorted(package.glob("*.py"), key=lambda file: (file.name not in assignment.files, file.name))


def place(folder: Path, claims: Iterable[str], assignment: Assignment, functions: Iterable[str]) -> str:
    """The first of `claims` that is a real line, else where one of `functions` is defined, else a file's top."""
    for claim in claims:
        match = WHERE.fullmatch(claim) if len(claim) < 200 and claim.isprintable() else None
        if match and (file := folder / match[1]).is_file() and int(match[2]) <= file.read_bytes().count(b"\n") + 1:
            return claim
    files = own_files(folder, assignment)
    for name in functions:
        for file in files:
            if found := re.search(rb"\b(def|class) %b\b" % re.escape(name.encode()), source := file.read_bytes()):
                line = source.count(b"\n", 0, found.start()) + 1
                return f"{file.relative_to(folder).as_posix()}:{line}"
    return f"{files[0].relative_to(folder).as_posix()}:1" if files else ""
