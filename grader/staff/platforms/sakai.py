"""Sakai: Title/Last, First(id)/Submission attachment(s)/, whose folders' names are translated, and grades.csv."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path

from dateutil import parser

from .. import StaffError
from ..gradebook.export import Entry, Gradebook
from ..gradebook.sheet import MAX_BYTES, find_sheet, has_titles
from .files import File
from .interface import PAGE, Claim, Known, Platform

OWNER = r"(?P<owner>(?P<name>[^/]*?) ?\((?P<id>[^/()]+)\)|(?P<anonymous>[0-9a-f-]{8,}|[^\s/]+(?= anonymous)) [^/_()]+)"
RECORD = r"(timestamp|comments|members)\.txt|feedbackText\.html|(?P<typed>[^/]*submissionText\.html)"
NAME = re.compile(rf"{OWNER}(?P<gap>[/_])(?:{RECORD}|(?P<folder>[^/_]+)(?P=gap)(?P<upload>.*))")
SUBMISSIONS, FEEDBACK = "Submission attachment(s)", "Feedback Attachment(s)"
GRADES = "grades.csv"
STUDENTS, GROUPS = ("Display ID", "ID", "Last Name", "First Name"), ("Group", "ID", "Users")  # its first columns
MAX_DEPTH = 4  # of the students' folders in the download
MEMBER = re.compile(r"(?P<name>.*?)\s*\((?P<id>[^()]+)\)")


def claims(files: list[File], known: Known) -> Iterator[Claim]:
    title, matches = _tree(files)
    if not any(not m["folder"] or m["folder"] == SUBMISSIONS or "," in m["owner"] for m in matches.values()):
        return  # "Ann (late)/work/a.zip" is anybody's folder
    handed_in, feedback = _folders(matches)
    times = {match["owner"]: _time(file) for file, match in matches.items() if _is_timestamp(file, match)}
    for file, match in matches.items():
        upload = match["typed"] or (match["upload"] if match["folder"] == handed_in else "")
        reply = f"{title}/{match['owner']}/{feedback}/{PAGE}" if feedback else ""
        student, name = match["id"] or match["anonymous"], (match["name"] or "").strip()
        yield Claim(file, student, name, upload, reply, times.get(match["owner"]))
    yield from (Claim(file) for file in files if file not in matches and file.basename.startswith("grades."))


def _tree(files: list[File]) -> tuple[str, dict[File, re.Match[str]]]:
    """The assignment's title, and the students' files.

    A title such as "Homework (5)" looks like a student's folder, so they lie at the depth with the most owners.
    """

    def at(depth: int) -> dict[File, re.Match[str]]:
        below = {file: parts[-1] for file in files if len(parts := file.name.split("/", depth)) > depth}
        return {file: match for file, name in below.items() if (match := NAME.fullmatch(name))}

    def fit(depth: int) -> tuple[int, int, int]:
        found = at(depth).values()
        return (
            len({m["owner"] for m in found}),
            sum(not m["folder"] or m["folder"] == SUBMISSIONS for m in found),
            depth,
        )

    matches = at(depth := max(range(MAX_DEPTH), key=fit))
    return next((file.name.split("/")[depth - 1] for file in matches if depth), "Assignment"), matches


def _folders(matches: dict[File, re.Match[str]]) -> tuple[str, str]:
    """The names of the students' folder and of the staff's, in the download's language. The second may be unknown."""
    names = {match["folder"] for match in matches.values() if match["folder"]}
    if SUBMISSIONS in names or names <= {FEEDBACK}:
        return SUBMISSIONS, FEEDBACK
    holders = {(match["folder"], match["owner"]) for file, match in matches.items() if match["folder"] and file.is_work}
    counts = Counter(folder for folder, _ in holders)
    first, *others = sorted(names, key=lambda name: (-counts[name], name))
    if len(others) > 1 or (others and 2 * counts[others[0]] > counts[first]):
        raise StaffError(
            f"in this download from Sakai, the students' work may be in {first!r} or in {others[0]!r}: download it "
            "again without the feedback attachments, or add --platform folder if it is not from Sakai"
        )
    return first, "".join(others)


def _is_timestamp(file: File, match: re.Match[str]) -> bool:
    return not match["folder"] and file.name.endswith("timestamp.txt") and file.size > 0


def _time(file: File) -> datetime:
    text = file.text(100).strip()
    try:  # before version 12 it was digits only
        time = datetime.strptime(text, "%Y%m%d%H%M%S%f") if text.isdigit() else parser.isoparse(text)
    except (ValueError, OverflowError):
        raise StaffError(f"{file.name} holds {text!r}, which is not a time: download it again") from None
    return time if time.tzinfo else time.replace(tzinfo=timezone.utc)


def enclosed_export(files: list[File]) -> Gradebook | None:
    _, students = _tree(files)
    if not (file := next((file for file in files if file.basename == GRADES and file not in students), None)):
        return None
    text = file.text(MAX_BYTES)
    # Its titles are translated. Sakai itself goes by their places.
    gradebook = _read(Path(file.name), text, english=True) or _read(Path(file.name), text, english=False)
    if gradebook is None and len(text.strip().splitlines()) > 1:
        raise StaffError(f"{file.name} in the download has no header row such as 'Display ID, ID': download it again")
    return gradebook


def _read(path: Path, text: str, english: bool) -> Gradebook | None:
    is_english = has_titles(["Display ID", "Group", "Users"], ["ID"], ["grade"])
    if not (
        sheet := find_sheet(path, text, is_english if english else lambda cells: all([*cells, "", "", "", ""][:4]))
    ):
        return None
    by_group = sheet.column("Users") is not None if english else len(list(filter(None, sheet.header))) in (4, 6)
    titles = (*(GROUPS if by_group else STUDENTS), "grade", "Submission date", "Late submission")
    grade = titles.index("grade")
    places = [sheet.column(title) if english else at for at, title in enumerate(titles[: len(sheet.header)])]
    if None in places[: grade + 1] or len(places) <= grade:
        raise StaffError(f"{path} needs the columns {', '.join(titles[: grade + 1])}: download it again")
    columns = [place for place in places if place is not None]
    title = next((cells[:2] for cells in sheet.above if any(cells)), [""])
    head = [title, [""], [sheet.header[column] for column in columns]]  # Sakai passes over the first three lines
    gradebook = Gradebook("sakai", str(path), head, grade, None, quote_all=True, goes_with_feedback=GRADES)
    for row in sheet.rows:
        cells = [row[column] for column in columns]
        if not (owner := sheet.identifier(row, columns[1])):
            raise sheet.problem(row, "it has no ID")
        if by_group:
            group = gradebook.groups[owner] = cells[0] or owner
            named = [(MEMBER.fullmatch(text), text) for text in map(str.strip, cells[2].split(";")) if text]
            entries = [Entry(m["id"] if m else text, m["name"] if m else "", group=group) for m, text in named]
        else:
            name = ", ".join(filter(None, cells[2:grade]))
            entries = [Entry(owner, name, logins=[cells[0], owner.rpartition(" ")[0]])]
        for entry in entries:
            entry.logins.append(entry.id)
            entry.person = entry.id if by_group or " " not in owner else ""  # an anonymous id is "ID anonymous"
            entry.submitted = row[places[grade + 1]] if len(places) > grade + 1 else ""
        gradebook.add(sheet, row, cells, *entries)
    return gradebook


PLATFORM = Platform(
    "sakai",
    claims,
    re.compile(r"[/_](timestamp\.txt$|submission attachment|feedback attachment)", re.IGNORECASE),
    f"Homework 1/Lee, Ann(alee)/{SUBMISSIONS}/homework.zip",
    lambda path, text, column: _read(path, text, english=True),
    enclosed_export,
)
