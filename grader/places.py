"""Places in the student's files. A child's word for one is checked before a report shows it."""

import re
from collections.abc import Iterable
from pathlib import Path

from .checking import Assignment
from .console import plain
from .working_folder import PACKAGE, VARIANT

WHERE = re.compile(rf"((?:{PACKAGE}|{VARIANT})(?:/[^/\\:.][^/\\:]*)+\.py):([1-9]\d{{0,6}})")


def own_files(folder: Path, assignment: Assignment) -> list[Path]:
    """The assignment's source files in the package under `folder`."""
    package = folder / PACKAGE
    if folders := [package / name for name in assignment.files if (package / name).is_dir()]:
        return [file for each in folders for file in sorted(each.rglob("*.py"))]
    return sorted(package.glob("*.py"), key=lambda file: (file.name not in assignment.files, file.name))


def excerpt(folder: Path, where: str) -> str:
    """The numbered lines around a place that `place` gave. For a function's first line, those that follow it."""
    file, _, number = where.rpartition(":")
    lines = (folder / file).read_bytes().splitlines() if file else []
    line = int(number or 0)
    starts = line <= len(lines) and file and lines[line - 1].lstrip().startswith((b"def ", b"class ", b"@"))
    shown = range(line if starts else max(1, line - 4), min(len(lines), line + (24 if starts else 2)) + 1)
    numbered, depth = [], None
    for each in shown:
        text = lines[each - 1].decode("utf-8-sig", errors="replace").expandtabs(4).rstrip()
        indent = len(text) - len(text.lstrip())
        if starts and text and depth is not None and indent <= depth and not text.lstrip().startswith(")"):
            break
        depth = indent if depth is None and text.lstrip().startswith(("def ", "class ")) else depth
        numbered.append(f"{'>' if each == line else ' '}{each:4}  {plain(text, 160)}".rstrip())
    return "\n".join(numbered)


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
