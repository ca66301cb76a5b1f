"""How each platform names a student's files."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

from .. import StaffError
from .files import File

CANVAS_UPLOAD = r"((?P<serial>[0-9]{1,30})_.+|(text|link)\.html)"
CANVAS = re.compile(rf"(?P<name>.*?)(?P<late>_LATE)?_(?P<id>[0-9]+)_{CANVAS_UPLOAD}")
CANVAS_ANONYMOUS = re.compile(rf"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[A-Za-z0-9]+)_{CANVAS_UPLOAD}")
MOODLE = re.compile(r"(?:^|/)(?P<name>[^/]*?)_(?P<id>[0-9]+)_assignsubmission_[a-z]+[_/]")
SAKAI = re.compile(
    r"(?:^|/)(?P<name>[^/]*)\((?P<id>[^/()]+)\)/(?:submission attachment\(s\)/|[^/]*_submissionText\.html$"
    r"|(?P<record>feedback attachment\(s\)/|(timestamp|comments)\.txt$|feedbackText\.html$))",
    re.IGNORECASE,
)
BLACKBOARD = re.compile(r"(?P<who>.+?_.+?)_attempt_(?P<time>[0-9]{4}(-[0-9]{2}){5})(?P<receipt>\.txt$)?")
RECEIPT_NAME = re.compile(r"^[^:\n]+: *(?P<name>.*?) *\((?P<id>[^()\n]+)\)\s*$", re.MULTILINE)
NOT_QUITE_ZIPS = (".rar", ".7z", ".tar", ".gz", ".tgz", ".ipynb")


@dataclass(frozen=True)
class Claim:
    """What a file's name says of it."""

    file: File
    student: str  # the id; empty for a file about the whole class
    name: str = ""
    handed_in: bool = True  # or else the platform wrote it
    serial: int = 0  # grows with each upload
    late: bool | None = None
    time: datetime | None = None


def canvas(files: list[File]) -> Iterator[Claim]:
    for file in files:
        if match := CANVAS_ANONYMOUS.fullmatch(file.basename) or CANVAS.fullmatch(file.basename):
            yield Claim(file, match["id"], match["name"], serial=int(match["serial"] or 0), late=bool(match["late"]))


def moodle(files: list[File]) -> Iterator[Claim]:
    for file in files:
        if match := MOODLE.search(file.name):
            yield Claim(file, match["id"], match["name"])


def sakai(files: list[File]) -> Iterator[Claim]:
    for file in files:
        if match := SAKAI.search(file.name):
            yield Claim(file, match["id"], match["name"].strip(), handed_in=not match["record"])
        elif file.basename.lower() in ("grades.csv", "grades.xls", "grades.xlsx"):
            yield Claim(file, "", handed_in=False)


def blackboard(files: list[File]) -> Iterator[Claim]:
    """Both the assignment's name and the username may hold underscores. The receipt tells them apart."""
    matches = {file: match for file in files if (match := BLACKBOARD.match(file.basename))}
    everyone = sorted({match["who"] for match in matches.values()})
    assignment = "_".join(_common_start([who.split("_")[:-1] for who in everyone]))
    students = {who: (who[len(assignment) :].removeprefix("_"), "") for who in everyone}
    for file, match in matches.items():
        if match["receipt"]:
            with suppress(OSError), file.open() as stream:
                named = RECEIPT_NAME.match(stream.read(500).decode("utf-8-sig", errors="replace"))
                if named and match["who"].endswith(f"_{named['id']}"):
                    students[match["who"]] = named["id"], named["name"]
    for file, match in matches.items():
        with suppress(ValueError):
            time = datetime.strptime(match["time"], "%Y-%m-%d-%H-%M-%S")
            yield Claim(file, *students[match["who"]], handed_in=not match["receipt"], time=time)


def folder(files: list[File]) -> Iterator[Claim]:
    """A zip named after each student, or a folder. abc.pdf and abc_report.pdf go with abc.zip."""
    zips = [file.name.split("/")[:-1] for file in files if file.is_zip]
    top = _common_start(zips)
    if len(zips) == 1 and top and any(file.basename.lower() == "homework.zip" for file in files):
        top = top[:-1]
    inside = {file: parts[len(top) :] for file in files if (parts := file.name.split("/"))[: len(top)] == top}
    owners = {
        file: parts[0] if len(parts) > 1 else re.sub(r"(\.tar)?\.[^.]*$", "", parts[0])
        for file, parts in inside.items()
    }
    students = {
        owner
        for file, owner in owners.items()
        if file.is_zip or len(inside[file]) > 1 or file.name.lower().endswith(NOT_QUITE_ZIPS)
    }
    for file, owner in owners.items():
        starts = [owner[: gap.start()] for gap in re.finditer(r"[-_ .]|$", owner)]
        if student := next((start for start in reversed(starts) if start in students), None):
            yield Claim(file, student)


def _common_start(lists: list[list[str]]) -> list[str]:
    return [items[0] for items in takewhile(lambda items: len(set(items)) == 1, zip(*lists, strict=False))]


PLATFORMS: dict[str, Callable[[list[File]], Iterator[Claim]]] = {
    "moodle": moodle,  # where two fit equally well, the earlier, whose names are the more peculiar
    "blackboard": blackboard,
    "sakai": sakai,
    "canvas": canvas,
    "folder": folder,
}


def recognise(files: list[File], platform: str | None) -> tuple[str, list[Claim]]:
    """The platform whose names most of the zips have, and what it says of each file."""
    if platform:
        return platform, list(PLATFORMS[platform](files))
    readings = {name: list(read(files)) for name, read in PLATFORMS.items() if read is not folder}
    fits = {name: sum(claim.file.is_zip for claim in claims) for name, claims in readings.items()}
    best = max(fits, key=fits.__getitem__)
    if 2 * fits[best] > sum(file.is_zip for file in files):
        return best, readings[best]
    if fits[best] > 1:
        raise StaffError(f"some of the zips are named as by {best}, and others not: add --platform {best} or folder")
    return "folder", list(folder(files))
