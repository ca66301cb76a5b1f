"""Which checks a run is about: by a word, or by one of the student's files."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

from .checking import Assignment, Check, Part
from .places import own_files
from .settings import Settings

DEFINITION = re.compile(r"^( *)(?:def|class) (\w+)", re.M)


def select(assignment: Assignment, part: Part, settings: Settings, folder: Path) -> list[Check]:
    """The part's checks that `settings` ask for, with those that they rely on. The package is under `folder`."""
    if settings.parts and f"{assignment.name}.{part.name}" not in settings.parts:
        return []
    keyword = settings.keyword.lower()
    if settings.file or keyword:
        stubs = stubs_of(assignment, part, folder)
        if settings.file and not any(file.as_posix().endswith(f"/{settings.file}") for file, _ in stubs):
            return []
        # A stub's whole name, or a class's: a part of one, such as "init", would match too much.
        if any(keyword == name.lower() or keyword in name.lower().split(".") for _, name in stubs):
            return part.checks
    if any(keyword == other.name for other in assignment.parts):  # a part's whole name means that part alone
        return part.checks if keyword == part.name else []
    chosen: set[Check] = set()
    for check in reversed(part.checks):
        if check in chosen or keyword in f"{part.name}\n{check.name}\n{check.title}".lower():
            chosen |= {check, *check.needs, *check.backed_by}
    return [check for check in part.checks if check in chosen]


def stubs_of(assignment: Assignment, part: Part, folder: Path) -> list[tuple[Path, str]]:
    """The file and the dotted name of each function that the student writes for this part."""
    found = []
    for file in own_files(folder, assignment):
        patterns = [
            pattern.partition(":")[2] for pattern in part.code if fnmatchcase(file.name, pattern.partition(":")[0])
        ]
        around: list[tuple[int, str]] = []
        for indent, name in (
            DEFINITION.findall(file.read_text(encoding="utf-8-sig", errors="replace")) if patterns else ()
        ):
            around = [*(outer for outer in around if outer[0] < len(indent)), (len(indent), name)]
            dotted = ".".join(name for _, name in around)
            found += [(file, dotted)] * any(fnmatchcase(dotted, pattern) for pattern in patterns)
    return found


def split_path(path: Path) -> tuple[Path, str]:
    """The submission, and the name in it of the one file that `path` is, if it is one."""
    if not (path.suffix == ".py" and path.is_file()):
        return path, ""
    file = path.resolve()
    package = file.parent
    while (package.parent / "__init__.py").is_file():
        package = package.parent
    return package, file.relative_to(package).as_posix()
