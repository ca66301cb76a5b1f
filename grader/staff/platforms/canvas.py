"""Canvas: one flat zip of name[_LATE]_id_attachment_file, and the gradebook's export."""

import re
from collections.abc import Iterator
from pathlib import Path

from ...results import rounded
from .. import StaffError
from ..gradebook.export import EXCUSED, Entry, Gradebook, choose_column
from ..gradebook.sheet import find_sheet, has_titles, letters, simplified
from .files import File
from .interface import Claim, Known, Platform

TAIL = r"((?P<serial>[0-9]{1,30})_(?P<upload>.+)|(?P<typed>(text|link)\.html))"
NUMBERS = re.compile(rf"(?=(?P<late>_LATE)?_(?P<id>[0-9]+)_{TAIL}\Z)")
ANONYMOUS = re.compile(rf"(?P<late>LATE_)?anon_(?P<id>[A-Za-z0-9]+)_{TAIL}")
NAMES = ("Student", "LastName", "FirstName")
LOGINS = ("SIS Login ID", "SIS User ID")
IDENTITY = (*NAMES, "ID", "SIS User ID", "SIS Login ID", "Integration ID", "Root Account", "Section")
ASSIGNMENT = re.compile(r"(?P<title>.*?)\s*\((?P<id>[0-9]+)\)", re.DOTALL)


def claims(files: list[File], known: Known) -> Iterator[Claim]:
    readings = {file: found for file in files if (found := _readings(file))}
    if 2 * sum(file.is_work for file in readings) <= sum(file.is_work for file in files):
        yield from (found[0] for found in readings.values())  # a stray name of this form need not be settled
        return
    usual = {_digits(found[0]) for found in readings.values() if len(found) == 1}
    groups = set(map(letters, known.groups))

    def evidence(claim: Claim) -> tuple[bool, ...]:
        name = letters(claim.name)
        is_named = name in groups or (bool(name) and name == letters(known.names.get(claim.owner, "")))
        return claim.owner in known.names, bool(claim.late), is_named, _digits(claim) in usual

    names: dict[str, str] = {}
    for file, found in readings.items():
        best, *others = sorted(found, key=evidence, reverse=True)
        # team_1_4501_9001_x.zip is student 4501's, but lee_7_9001_2027_x.zip is student 7's.
        if others and evidence(others[0]) == evidence(best) and others[0].name == f"{best.name}_{best.owner}":
            raise StaffError(
                f"{file.name} may be from the student {best.owner} or {others[0].owner}: give Canvas's export with "
                "--gradebook and any groups with --groups, or add --platform folder if it is not from Canvas"
            )
        if names.setdefault(best.owner, best.name) != best.name and not known.groups:
            raise StaffError(  # zips called ann_2027_01_hw.zip and bob_2027_01_hw.zip look like Canvas's, and are not
                f"read as a download from Canvas, {names[best.owner]} and {best.name} share the id {best.owner}: "
                "if these are zips that you collected yourself, add --platform folder"
            )
        yield best


def _readings(file: File) -> list[Claim]:
    """Both a group's name and the file's may hold numbers, so a name can have several readings."""
    text = file.basename
    reply = text if file.is_zip else f"{text.rpartition('.')[0] or text}.html"  # Canvas goes by the two numbers
    if match := ANONYMOUS.fullmatch(text):
        named = [("anon", match)]
    else:
        named = [(name, m) for m in NUMBERS.finditer(text) if not (name := text[: m.start()]).endswith("_LATE")]
    return [
        Claim(file, m["id"], name, m["upload"] or m["typed"], reply, serial=int(m["serial"] or 0), late=bool(m["late"]))
        for name, m in named
    ]


def _digits(claim: Claim) -> tuple[int, int]:
    return len(claim.owner), len(str(claim.serial))


def read_export(path: Path, text: str, wanted: str | None) -> Gradebook | None:
    if not (sheet := find_sheet(path, text, has_titles(NAMES[:2], ["ID"], ["Section"]))):
        return None
    (column, header), id_column = choose_column(sheet, ASSIGNMENT, wanted, "Homework 1 (123)"), sheet.column("ID")
    stating = [row for row in sheet.rows if not row[id_column] and "points possible" in map(simplified, row.cells)]
    if not stating:
        raise StaffError(f"{path} has no row called 'Points Possible' under its header: use Canvas's export")
    if not (points := sheet.number(stating[-1], column)) or points < 0:
        raise StaffError(f"{path} gives no Points Possible for {sheet.header[column]}: set them, and export it again")
    titles = {title: place for title in IDENTITY if (place := sheet.column(title)) is not None}
    head = [[*titles, header[0]], ["    Points Possible", *[""] * (len(titles) - 1), str(rounded(points))]]
    gradebook = Gradebook("canvas", str(path), head, len(titles), points)
    for row in sheet.rows:
        if student := sheet.identifier(row, id_column):
            name = ", ".join(filter(None, (row[titles.get(title)] for title in NAMES)))
            logins = [cell for title in LOGINS if (cell := row[titles.get(title)])]
            entry = Entry(student, name, logins=logins, person=student, excused=row[column].upper() == EXCUSED)
            entry.expected = row[column].upper() != "N/A" and not _is_test_student(name, logins)
            gradebook.add(sheet, row, [*(row[place] for place in titles.values()), ""], entry)
    return gradebook


def _is_test_student(name: str, logins: list[str]) -> bool:
    """Its name is translated, but its only login is always a hash."""
    is_hash = len(logins) == 1 and re.fullmatch("[0-9a-f]{40}", logins[0])
    return bool(is_hash) or letters(name) in ("teststudent", "studenttest")


PLATFORM = Platform(
    "canvas",
    claims,
    re.compile(r"(_LATE_[0-9]|(^|/)(LATE_)?anon_\w+_[0-9]+_|_[0-9]{3,}_[0-9]{5,}[_.])[^/]*$"),
    "leeann_4501_9001_homework.zip",
    read_export,
    ids_are_logins=False,
)
