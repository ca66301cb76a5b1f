"""Moodle: Full Name_N_assignsubmission_file/, where N is private to the assignment, and the grading worksheet."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .. import StaffError
from ..gradebook.export import Entry, Gradebook
from ..gradebook.sheet import Sheet, find_sheet, letters, narrow, simplified
from .files import File
from .interface import PAGE, Claim, Known, Platform, common_start

NAME = re.compile(
    r"(?:^|/)(?P<start>(?P<name>[^/]*?)(_(?P<id>[0-9]+))?_assignsubmission_)[a-z]+(?P<end>_?/|_)(?P<upload>.+)"
)
MODIFIED = re.compile(r"(?P<stem>[^()]+)\(\D+\)")  # "Last modified (submission)", in any language
GROUP = ("Group", "Gruppe", "Grupo", "Groupe", "Gruppo", "Groep", "Grupa", "Grupp")
NO_GROUP = "Default group"


def claims(files: list[File], known: Known) -> Iterator[Claim]:
    copies: dict[tuple[str, int], list[Claim]] = defaultdict(list)
    for file in files:
        if match := NAME.search(file.name):
            reply = f"{match['start']}file{match['end']}{PAGE}"
            claim = Claim(file, match["id"] or match["name"], match["name"], match["upload"], reply)
            copies[claim.upload, file.size].append(replace(claim, is_group=not match["id"]))
    all_have_prefixes = all("-" in claim.name for alike in copies.values() for claim in alike)
    for alike in copies.values():
        yield from _with_groups(alike) if all_have_prefixes else alike


def _with_groups(alike: list[Claim]) -> Iterator[Claim]:
    """Before 4.1, each member of a group has a copy of its files, under the name Group-Full Name."""
    sharing: dict[tuple[str, str], list[Claim]] = defaultdict(list)
    for claim in alike:
        sharing[claim.name.partition("-")[0], claim.file.digest() if len(alike) > 1 else ""].append(claim)
    for members in sharing.values():
        group = "-".join(common_start([each.name.split("-")[:-1] for each in members]))
        is_work = members[0].file.is_bundle or members[0].upload.endswith(".th")  # a file of the starter proves nothing
        is_group = len(members) > 1 and is_work and group != NO_GROUP
        yield from (replace(each, group=group) if is_group else each for each in members)


def read_export(path: Path, text: str, wanted: str | None) -> Gradebook | None:
    """The worksheet's titles are in its reader's language, so they are also known by their places."""
    if not (sheet := find_sheet(path, text, lambda cells: _is_english(cells) or bool(_modified(cells)))):
        return None
    identifier, name = sheet.column("Identifier") or 0, sheet.column("Full name")
    if _is_english(sheet.header):
        submitted, grade, most = map(sheet.column, ("Last modified (submission)", "Grade", "Maximum Grade"))
        if sheet.column("Last modified (grade)") is None:
            raise StaffError(f"{path} has no column 'Last modified (grade)', which Moodle needs: download it again")
    else:
        name, submitted = 1, _modified(sheet.header)[0]
        most = next((column for column in reversed(range(2, submitted)) if _is_one_number(sheet, column)), None)
        grade = most and most - 1
    if grade is None or most is None or not _is_one_number(sheet, most):
        raise StaffError(f"{path} has no one Maximum Grade: in Moodle, grade this assignment in points, not on a scale")
    width = max(column for column, title in enumerate(sheet.header) if title) + 1
    gradebook = Gradebook("moodle", str(path), [sheet.header[:width]], grade, sheet.number(sheet.rows[0], most))
    for row in sheet.rows:
        if not (number := re.fullmatch(r"\D*([0-9]+)", narrow(sheet.identifier(row, identifier)))):
            raise sheet.problem(row, f"{row[identifier]!r} is not an identifier, such as 'Participant 123'")
        logins = [cell for cell in row.cells[:grade] if re.fullmatch(r"\S+@\S+", cell)]
        logins += [cell for title in ("Username", "ID number") if (cell := row[sheet.column(title)])]
        entry = Entry(number[1], row[name], logins=logins, person="".join(logins[:1]), group=row[sheet.column(*GROUP)])
        entry.submitted = row[submitted].strip("-")
        if letters(entry.group) == letters(NO_GROUP):  # those who are in no group are not each other's partners
            entry.group = ""
        gradebook.add(sheet, row, row.cells[:width], entry)
    return gradebook


def _is_english(header: list[str]) -> bool:
    return {"identifier", "grade"} <= set(map(simplified, header))


def _modified(header: list[str]) -> list[int]:
    """The two columns that say when the submission and the grade were last changed."""
    stems = {
        column: simplified(match["stem"]) for column, text in enumerate(header) if (match := MODIFIED.fullmatch(text))
    }
    return list(stems) if len(stems) == 2 and len(set(stems.values())) == 1 else []


def _is_one_number(sheet: Sheet, column: int) -> bool:
    if not all(re.fullmatch(r"[\d.,\s]*[1-9][\d.,\s]*(E\+\d+)?", narrow(row[column])) for row in sheet.rows):
        return False
    return len({sheet.number(row, column) for row in sheet.rows}) == 1


PLATFORM = Platform(
    "moodle",
    claims,
    re.compile("assignsubmission", re.IGNORECASE),
    "Ann Lee_123_assignsubmission_file/homework.zip",
    read_export,
    reply_for=lambda student, name: f"{re.sub(r'[_/]', ' ', name)}_{student}_assignsubmission_file/{PAGE}",
    ids_last=False,
    ids_are_logins=False,
)
