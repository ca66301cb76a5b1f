"""No platform: a zip or a folder named after each student. abc.pdf and abc_report.pdf go with abc.zip."""

import re
from collections.abc import Iterator

from ...submission.layout import is_junk
from .files import File
from .interface import Claim, Known, Platform, common_start

OTHER_ARCHIVES = (".rar", ".7z")  # they can't be graded, but they show who handed something in


def claims(files: list[File], known: Known) -> Iterator[Claim]:
    top = _top(files)
    inside = {file: parts[len(top) :] for file in files if (parts := file.name.split("/"))[: len(top)] == top}
    inside = {file: parts for file, parts in inside.items() if parts[0] and not (is_junk(parts[0]) and len(parts) > 1)}
    if ["__init__.py"] in inside.values():
        return  # one student's package
    owners = {
        file: parts[0] if len(parts) > 1 else re.sub(r"(\.tar)?\.[^.]*$", "", parts[0])
        for file, parts in inside.items()
    }
    students = {
        owner
        for file, owner in owners.items()
        if len(inside[file]) > 1
        or (file.is_work and not file.name.endswith(".py"))
        or file.name.endswith(OTHER_ARCHIVES)
    }
    for file, owner in owners.items():
        starts = [owner[: gap.start()] for gap in re.finditer(r"[-_ .]|$", owner)]
        if student := next((start for start in reversed(starts) if start in students), None):
            parts = inside[file]
            yield Claim(file, student, upload="/".join(parts[1:]) if len(parts) > 1 else parts[0])


def _top(files: list[File]) -> list[str]:
    """The folder that encloses the class."""
    work = [file for file in files if file.is_work and not file.name.endswith(".py")]
    code = [file for file in files if file.name.endswith(".py")]
    top = common_start([file.name.split("/")[:-1] for file in work + code])
    is_one_students = len(work) == 1 and work[0].basename.lower() == "homework.zip"
    return top[:-1] if is_one_students or (not work and any(file.name.count("/") == len(top) for file in code)) else top


PLATFORM = Platform("folder", claims, re.compile("(?!)"), "alee.zip")
