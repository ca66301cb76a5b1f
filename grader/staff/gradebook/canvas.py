"""Canvas's gradebook: the export that we read, and the import that we write."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ...results import rounded
from .. import StaffError
from .sheet import Row, Sheet, read_sheet, simplified, write_sheet

NAMES = ("Student", "LastName", "FirstName")
LOGINS = ("SIS Login ID", "SIS User ID")
IDENTITY = (*NAMES, "ID", "SIS User ID", "SIS Login ID", "Integration ID", "Root Account", "Section")
ASSIGNMENT = re.compile(r"(?P<title>.*?)\s*\((?P<id>[0-9]+)\)", re.DOTALL)
EXCUSED = "EX"


@dataclass
class Gradebook:
    sheet: Sheet
    column: int  # the assignment's
    points_possible: float
    students: dict[str, Row]  # by Canvas's id

    def names(self) -> dict[str, str]:
        columns = [self.sheet.column(title) for title in NAMES]
        return {each: ", ".join(filter(None, (row[c] for c in columns))) for each, row in self.students.items()}

    def logins(self) -> Iterator[tuple[str, str]]:
        """Each other name for a student, with the id."""
        for column in map(self.sheet.column, LOGINS):
            yield from ((row[column], student) for student, row in self.students.items())

    def is_excused(self, student: str) -> bool:
        return self.students[student][self.column].upper() == EXCUSED

    def write_import(self, path: Path, shares: Mapping[str, float]) -> None:
        """Only the one column, and only students with a grade: to Canvas, a blank cell erases one."""
        titles = {column: title for title in IDENTITY if (column := self.sheet.column(title)) is not None}
        rows: list[list[object]] = [[*titles.values(), self.sheet.header[self.column]]]
        rows.append(["    Points Possible", *[""] * (len(titles) - 1), rounded(self.points_possible)])
        for student, row in self.students.items():
            if self.is_excused(student) or student in shares:
                grade = EXCUSED if self.is_excused(student) else rounded(shares[student] * self.points_possible)
                rows.append([*(row[column] for column in titles), grade])
        write_sheet(path, rows, "utf-8")


def read_gradebook(path: Path, title: str | None = None) -> Gradebook:
    sheet = read_sheet(path, NAMES[:2], ["ID"], ["Section"])
    column, id_column = _choose(sheet, title), sheet.column("ID")
    students: dict[str, Row] = {}
    points_row = None
    for row in sheet.rows:
        if sheet.identifier(row, id_column) and students.setdefault(row[id_column], row).cells != row.cells:
            raise sheet.problem(row, f"the ID {row[id_column]} is on line {students[row[id_column]].line} too")
        if not row[id_column] and "points possible" in map(simplified, row.cells):
            points_row = row
    if not points_row:
        raise StaffError(f"{path} has no row called 'Points Possible' under its header: use Canvas's export")
    if not (points := sheet.number(points_row, column)) or points < 0:
        raise StaffError(f"{path} gives no Points Possible for {sheet.header[column]}: set them, and export it again")
    return Gradebook(sheet, column, points, students)


def _choose(sheet: Sheet, title: str | None) -> int:
    found = {column: match for column, text in enumerate(sheet.header) if (match := ASSIGNMENT.fullmatch(text))}
    if not found:
        raise StaffError(f"{sheet.path} has no assignment's column, such as 'Homework 1 (123)': use Canvas's export")
    fitting = [
        column
        for column, match in found.items()
        if title is None or simplified(title) in map(simplified, (match[0], match["title"], match["id"]))
    ]
    if len(fitting) != 1:
        choices = ", ".join(repr(found[column][0]) for column in fitting or found)
        problem = "several assignments" if fitting else f"no assignment {title!r}"
        raise StaffError(f"{sheet.path} has {problem}: give --column with one of {choices}")
    return fitting[0]
