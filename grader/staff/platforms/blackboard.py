"""Blackboard: Title_username_attempt_time_file with a receipt, and the Grade Center's download."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from ..gradebook.export import Entry, Gradebook, choose_column, stated_points
from ..gradebook.sheet import find_sheet, has_titles
from .files import File
from .interface import Claim, Known, Platform, common_start

NAME = re.compile(r"(?P<who>.+?_.+?)_attempt_(?P<time>[0-9]{4}(-[0-9]{2}){5})(\.txt|_(?P<upload>.+))")
RECEIPT_NAME = re.compile(r"^[^:\n]+: *(?P<name>.*?) *\((?P<id>[^()\n]+)\)\s*$", re.MULTILINE)
IDENTITY = ("Last Name", "First Name", "Username", "Student ID")
# A calculated column says "[Total Pts: up to 100]", and takes no grades.
COLUMN = re.compile(
    r"(?!(weighted )?total \[)(?P<title>.*?)\s*\[[^:\]]*: *(?P<points>[0-9][0-9.,]*)[^\]]*\]\s*\|\s*(?P<id>[0-9]+)",
    re.IGNORECASE,
)


def claims(files: list[File], known: Known) -> Iterator[Claim]:
    """Both the assignment's name and the username may hold underscores. The receipt or the class's list tells."""
    matches = {file: match for file in files if (match := NAME.fullmatch(file.basename))}
    everyone = sorted({match["who"] for match in matches.values()})
    title = common_start([who.split("_")[:-1] for who in everyone])
    owners, listed = {}, {*known.names, *known.groups}
    for who in everyone:
        endings = ["_".join(who.split("_")[start:]) for start in range(1, max(len(title), 1) + 1)]
        owners[who] = next((ending for ending in endings if ending in listed), endings[-1]), ""
    for file, match in matches.items():
        if not match["upload"]:
            named = RECEIPT_NAME.match(file.text(500))
            if named and match["who"].endswith(f"_{named['id']}"):
                owners[match["who"]] = named["id"], named["name"]
    for file, match in matches.items():
        with suppress(ValueError):
            time = datetime.strptime(match["time"], "%Y-%m-%d-%H-%M-%S")
            yield Claim(file, *owners[match["who"]], match["upload"] or "", time=time)


def read_export(path: Path, text: str, wanted: str | None) -> Gradebook | None:
    if not (sheet := find_sheet(path, text, has_titles(["Username"], ["Last Name", "Student ID", "Last Access"]))):
        return None
    column, header = choose_column(sheet, COLUMN, wanted, "Homework 1 [Total Pts: 100] |123")
    titles = {title: place for title in IDENTITY if (place := sheet.column(title)) is not None}
    points = stated_points(sheet, column, header["points"])
    gradebook = Gradebook("blackboard", str(path), [[*titles, header[0]]], len(titles), points, quote_all=True)
    for row in sheet.rows:
        if not (student := sheet.identifier(row, titles["Username"])):
            raise sheet.problem(row, "it has no Username")
        name = " ".join(sheet.filled(row, "First Name", "Last Name"))
        entry = Entry(student, name, logins=[student, row[titles.get("Student ID")]], person=student)
        entry.expected = not student.endswith("_previewuser") and row[sheet.column("Availability")].lower() != "no"
        gradebook.add(sheet, row, [*(row[place] for place in titles.values()), ""], entry)
    return gradebook


PLATFORM = Platform(
    "blackboard",
    claims,
    re.compile(r"_attempt_[0-9]{2,4}-[0-9]|_[0-9]{4}(-[0-9]{2}){5}[_.]"),
    "Homework 1_alee_attempt_2027-01-31-22-35-00_homework.zip",
    read_export,
)
