"""marks.csv: the points that a person gives or changes. The file is the instructor's.

Whatever is typed into it is applied, or refused with its line. We only add rows, and what was done in the review app.
"""

import re
import shutil
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from ...results import AssignmentResult
from .. import StaffError
from .sheet import MAX_BYTES, Ids, Row, Sheet, narrow, read_sheet, simplified, write_sheet

OURS = ("id", "name", "answers", "zip")
THEIRS = ("adjustment", "override", "reason", "comment")
STAMP = "review app"  # the column that says which of the app's marks a row has seen
OUT_OF = re.compile(r"\s*\(out of ([^()]*)\)$", re.IGNORECASE)
SIGNED = re.compile("[-+−–]")
NUMBER = re.compile(r"[-+−–]?\s*[0-9.,]*[0-9]\s*(%|pts?|points?|/\s*[0-9.,]+)?", re.IGNORECASE)


class MarkedAnswer(NamedTuple):
    title: str
    points: float
    worth: float
    items: list[tuple[str, float]]  # of the rubric, each with its points
    comment: str


@dataclass
class EditedCopy:
    """A student's work, as staff changed and graded it."""

    sha256: str  # of the original
    files: dict[str, str]  # the text of those that were changed
    diff: str
    results: list[AssignmentResult]
    graded_with: list[Any]  # the class's versions and waivers
    deduction: float = 0
    reason: str = ""


@dataclass
class Marks:
    """One row, a student's or a group's."""

    points: dict[str, float] = field(default_factory=dict)  # by part: a person's marks, or in place of the grader's
    adjustment: float = 0  # added to the points earned, before the late deduction
    override: float | None = None  # the final total, whatever the rest says
    reason: str = ""
    comment: str = ""
    zip: str = ""  # the tag of the zip that was marked
    notes: list[str] = field(default_factory=list)  # the text in further columns, for staff only
    # From the review app:
    answers: list[MarkedAnswer] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # comments for everyone who made some mistake
    edited: EditedCopy | None = None
    disputes: dict[str, tuple[float | None, float | None]] = field(default_factory=dict)  # the app's, and the file's

    @property
    def is_blank(self) -> bool:
        return self == Marks(zip=self.zip)

    def over(self, group: "Marks") -> "Marks":
        """A member's own row on top of the group's."""
        return Marks(
            group.points | self.points,
            group.adjustment + self.adjustment,
            group.override if self.override is None else self.override,
            "; ".join(filter(None, [group.reason, self.reason])),
            "\n\n".join(filter(None, [group.comment, self.comment])),
            group.zip if self.is_blank and not group.is_blank else self.zip,
            group.notes + self.notes,
            group.answers,
            group.remarks,
            group.edited,
            group.disputes | self.disputes,
        )


class MarksFile:
    def __init__(self, path: Path, automatic: Mapping[str, float], manual: Mapping[str, float]) -> None:
        """`automatic` and `manual` give the most points for the grader's parts, and for those that a person marks."""
        self._path, self._manual, self._parts = path, manual, {**automatic, **manual}
        self.by_student: dict[str, Marks] = {}
        self.strangers: list[str] = []  # the marked rows of students who have left the class
        self.stamps: dict[str, str] = {}
        self._rows: dict[str, Row] = {}
        self._copies: dict[str, list[Row]] = {}  # of a student's row, further up
        self._as_read = b""
        self._sheet = Sheet(path, ",", [], [])

    def read(self, ids: Ids, former: Collection[str] = ()) -> None:
        """`former` are the ids that were in the class in an earlier run. Any other stranger's id is a slip."""
        self.by_student, self.strangers, self._rows = {}, [], {}
        if not self._path.exists():
            return
        self._as_read = self._contents()
        sheet = self._sheet = read_sheet(self._path, ["id"], ["override"])
        sheet.header = [self._title(column) for column in range(len(sheet.header))]
        columns = {title: sheet.column(title) for title in (*OURS, *THEIRS, STAMP, *self._parts)}
        for row in sheet.rows:
            cell = sheet.identifier(row, columns["id"])
            student, marks = ids.find(cell), self._marks(row, columns)
            if student is None and not marks.is_blank:
                if Ids(former).find(cell) is None:
                    raise sheet.problem(row, f"no student has the id {cell!r}: fix it, or delete the row")
                self.strangers.append(str(sheet.problem(row, f"{cell} is no longer in the class")))
            elif student is not None:
                if self.by_student.setdefault(student, marks) != marks:
                    raise sheet.problem(row, f"{student} is on line {self._rows[student].line} too: keep one row")
                if student in self._rows:
                    self._copies.setdefault(student, []).append(self._rows[student])
                self._rows[student], self.stamps[student] = row, row[columns[STAMP]]

    def _contents(self) -> bytes:
        if not self._path.is_file():
            return b""
        with self._path.open("rb") as file:
            return file.read(MAX_BYTES)

    def _title(self, column: int) -> str:
        """Our own spelling of a column's title. A part may be named without its assignment."""
        sheet = self._sheet
        text = narrow(sheet.header[column])
        word = simplified(OUT_OF.sub("", text))
        names = [name for name in self._parts if word in (simplified(name), simplified(name.partition(".")[2]))]
        stated = OUT_OF.search(text)
        if len(names) != 1 or (word in OURS and not stated):
            return "comment" if word in ("comments", "feedback") else sheet.header[column]
        most = self._parts[names[0]]
        if stated and stated[1].replace(",", ".").strip() != f"{most:g}" and any(row[column] for row in sheet.rows):
            raise StaffError(
                f"in {self._path}, {names[0]} is marked out of {stated[1]}, but it is worth {most:g}: "
                "change the course's settings, or this column's title and marks"
            )
        return names[0]

    def _marks(self, row: Row, columns: Mapping[str, int | None]) -> Marks:
        sheet, points, out_of = self._sheet, {}, sum(self._parts.values())
        for title, most in {**self._parts, "override": out_of}.items():
            if SIGNED.match(narrow(cell := row[columns[title]])) and cell not in "-–":
                # A spreadsheet saves +12 as 12, so a sign must never make a difference here.
                raise sheet.problem(
                    row, f"{title} is {cell}, but it takes the points themselves: put a change under 'adjustment'"
                )
            if (value := sheet.number(row, columns[title])) is not None:
                if value > round(most, 2):
                    raise sheet.problem(row, f"{title} is {value:g}, and must be from 0 to {most:g}")
                points[title] = value
        override, adjustment = points.pop("override", None), sheet.number(row, columns["adjustment"]) or 0
        if abs(adjustment) > out_of:
            raise sheet.problem(row, f"adjustment is {adjustment:g}, and must be from -{out_of:g} to {out_of:g}")
        if override is not None and adjustment:
            raise sheet.problem(row, "an override is the final total, so the adjustment would not count: keep one")
        changes = [*(part for part in points if part not in self._manual), *["an adjustment"] * bool(adjustment)]
        if (changes := ["an override"] * (override is not None) + changes) and not row[columns["reason"]]:
            raise sheet.problem(row, f"{changes[0]} needs a reason")
        reason, comment, tag = (row[columns[title]] for title in ("reason", "comment", "zip"))
        return Marks(points, adjustment, override, reason, comment, tag, self._notes(row, columns))

    def _notes(self, row: Row, columns: Mapping[str, int | None]) -> list[str]:
        notes = []
        for column, title in enumerate(self._sheet.header):
            if row[column] and column not in columns.values():
                if NUMBER.fullmatch(narrow(row[column])) and not simplified(title).startswith("note"):
                    raise self._sheet.problem(
                        row,
                        f"{row[column]} would not count, since the column {title!r} is none of "
                        f"{', '.join([*self._parts, *THEIRS[:2]])}: rename it, or begin its title with 'note'",
                    )
                notes.append(f"{title}: {row[column]}".removeprefix(": "))
        return notes

    def acceptable(self, marks: Marks) -> Marks:
        """The app's marks as a row that `read` takes."""
        out_of = sum(self._parts.values())
        is_changed = marks.adjustment or marks.override is not None or marks.points.keys() - self._manual.keys()
        reason = marks.reason or ("Set by the staff" if is_changed else "")
        return replace(marks, reason=reason, adjustment=min(max(marks.adjustment, -out_of), out_of))

    def prefill(
        self, students: Iterable[tuple[str, str, str, str]], backup: Path, newer: Mapping[str, tuple[str, Marks]] = {}
    ) -> None:
        """Give each student a row, with the cells that are ours, and the `newer` marks with their stamps.

        A file that lacks nothing is left as it is, and so is one that somebody has saved since it was read.
        """
        sheet = self._sheet
        before = [list(sheet.header), *(list(row.cells) for row in sheet.rows)]
        more = dict.fromkeys(title for _, marks in newer.values() for title in (*marks.points, STAMP))
        titles = dict.fromkeys([*OURS, *self._manual, *THEIRS, *more])
        sheet.header += [title for title in titles if sheet.column(title) is None]
        for row in sheet.rows:
            row.cells += [""] * (len(sheet.header) - len(row.cells))
        columns = {t: at for t in (*OURS, *THEIRS, STAMP, *self._parts) if (at := sheet.column(t)) is not None}
        for student, *rest in students:
            cells = dict(zip(OURS, (student, *rest), strict=True))
            row = self._rows.get(student) or Row(0, [""] * len(sheet.header))
            if student not in self._rows:
                sheet.rows.append(row)
            elif not self.by_student[student].is_blank or all(row[columns[t]] == cells[t] for t in OURS[2:]):
                cells = {}  # a marked row keeps the tag of the zip that was marked
            if student in newer:
                cells |= self._cells(*newer[student])
            for title in cells.keys() & columns.keys():
                row.cells[columns[title]] = cells[title]
        if newer:  # a second copy of a row would now differ from the first
            replaced = {id(row) for student in newer for row in self._copies.get(student, ())}
            sheet.rows = [row for row in sheet.rows if id(row) not in replaced]
        if before != [sheet.header, *(row.cells for row in sheet.rows)] and self._contents() == self._as_read:
            if self._path.exists():
                shutil.copyfile(self._path, backup)
            header = [f"{t} (out of {self._parts[t]:g})" if t in self._parts else t for t in sheet.header]
            write_sheet(self._path, [header, *(row.cells for row in sheet.rows)], separator=sheet.separator)

    def _cells(self, stamp: str, marks: Marks) -> dict[str, str]:
        adjustment = marks.adjustment or None if marks.override is None else None
        numbers = dict.fromkeys(self._parts) | marks.points | {"adjustment": adjustment, "override": marks.override}
        point = "," if self._sheet.separator == ";" else "."  # or else a spreadsheet takes 4.5 for a date
        cells = {title: "" if n is None else f"{n:.10g}".replace(".", point) for title, n in numbers.items()}
        cells |= {"reason": marks.reason, "comment": marks.comment, STAMP: stamp}
        return cells | ({"zip": marks.zip} if marks.zip else {})
