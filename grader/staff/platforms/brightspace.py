"""Brightspace: USER-ASSIGNMENT - First Last - Sep 20, 2024 1035 PM/, one for each upload, and the grades' export."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from ..gradebook.export import Entry, Gradebook, choose_column, stated_points
from ..gradebook.sheet import find_sheet, has_titles, narrow
from .files import File
from .interface import PAGE, Claim, Known, Platform

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
DATES = (r"(?P<month>[a-z]{3})[a-z.]* (?P<day>[0-9]{1,2}),?", r"(?P<day>[0-9]{1,2}) (?P<month>[a-z]{3})[a-z.]*,?")
CLOCK = r"(?P<year>[0-9]{4}) (?P<hour>[0-9]{1,2})[:_]?(?P<minute>[0-9]{2})(\s?(?P<half>[ap])\.?m\.?)?"
NAMES = [
    re.compile(
        rf"(?:^|/)(?P<start>(?P<id>[0-9]+)-[0-9]+ - (?P<who>[^/]*?) ?- {date} {CLOCK}(/| - ))(?P<upload>.+)",
        re.IGNORECASE,
    )
    for date in DATES
]
KEYS = ("OrgDefinedId", "Username")
ITEM = re.compile(r"(?P<title>.+?) Points Grade\s*(<.*?(Max.?Points\s*:\s*(?P<points>[0-9.,]+).*)?>)?", re.IGNORECASE)


def claims(files: list[File], known: Known) -> Iterator[Claim]:
    for file in files:
        if match := next(filter(None, (pattern.search(file.name) for pattern in NAMES)), None):
            # Some sites add a username or a student number, before or after the name.
            name, *others = sorted(
                match["who"].split(" - "), key=lambda text: (text not in known.groups, " " not in text)
            )
            if match["who"] in known.groups:
                name, others = match["who"], []
            with suppress(ValueError):
                reply, login = f"{match['start']}{PAGE}", "".join(others[:1])
                yield Claim(file, match["id"], name, match["upload"], reply, _time(match), login=login)
        elif file.basename == "index.html":
            yield Claim(file)


def _time(match: re.Match[str]) -> datetime:
    """The clock has no colon: 120 AM is 1:20."""
    hour, half = int(match["hour"]), (match["half"] or "").lower()
    if half and not 1 <= hour <= 12:
        raise ValueError("no such hour")
    hour = hour % 12 + 12 * (half == "p") if half else hour
    month = MONTHS.index(match["month"].lower()) + 1
    return datetime(int(match["year"]), month, int(match["day"]), hour, int(match["minute"]))


def read_export(path: Path, text: str, wanted: str | None) -> Gradebook | None:
    def is_header(cells: list[str]) -> bool:
        return has_titles(KEYS)(cells) and (
            any(ITEM.fullmatch(narrow(cell)) for cell in cells) or has_titles(["End-of-Line Indicator"])(cells)
        )

    if not (sheet := find_sheet(path, text, is_header)):
        return None
    column, item = choose_column(sheet, ITEM, wanted, "Homework 1 Points Grade")
    keys = {title: place for title in KEYS if (place := sheet.column(title)) is not None}
    head = [[*keys, f"{item['title']} Points Grade", "End-of-Line Indicator"]]
    gradebook = Gradebook("brightspace", str(path), head, len(keys), stated_points(sheet, column, item["points"]))
    for row in sheet.rows:
        if not (ids := [bare for cell in sheet.filled(row, *reversed(KEYS)) if (bare := cell.removeprefix("#"))]):
            raise sheet.problem(row, "it has neither a Username nor an OrgDefinedId")
        if (end := sheet.column("End-of-Line Indicator")) is not None and not row[end] and len(ids) < len(keys):
            raise sheet.problem(row, f"{ids[0]!r} is not a student's row, which ends with #")
        name = " ".join(sheet.filled(row, "First Name", "Last Name"))
        entry = Entry(ids[0], name, logins=[*ids, *sheet.filled(row, "Email")], person=ids[0])
        gradebook.add(sheet, row, [*(row[place] for place in keys.values()), "", "#"], entry)
    return gradebook


PLATFORM = Platform(
    "brightspace",
    claims,
    re.compile(r"(^|/)[0-9]+-[0-9]+ - "),
    "4501-77 - Ann Lee - Sep 20, 2027 1035 PM/homework.zip",
    read_export,
    ids_are_logins=False,
)
