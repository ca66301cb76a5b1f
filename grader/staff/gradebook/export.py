"""A platform's gradebook, as it was exported. The import file is the same rows, with one column filled in."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from ...results import rounded
from .. import StaffError
from .sheet import Row, Sheet, as_csv, narrow, simplified

EXCUSED = "EX"


@dataclass
class Entry:
    """One student in the export."""

    id: str
    name: str
    row: int = 0  # in Gradebook.rows. Where a group has one row, its members share it
    logins: list[str] = field(default_factory=list)  # the student's other ids
    person: str = ""  # an id that is the same in every assignment, if the export has one
    group: str = ""
    submitted: str = ""  # the time, as the export spells it
    excused: bool = False
    expected: bool = True  # a test account, or a student who was not given this assignment, is not missing


@dataclass
class Gradebook:
    platform: str
    path: str
    head: list[list[str]]  # the import file's header, with the rows that go above and below it
    column: int  # of the grade, in `rows`
    points: float | None  # the most that the platform takes, if the export says
    rows: list[list[str]] = field(default_factory=list)
    entries: dict[str, Entry] = field(default_factory=dict)  # by id
    groups: dict[str, str] = field(default_factory=dict)  # names, by the ids that the download has for them
    quote_all: bool = False
    goes_with_feedback: str = ""  # its name in the feedback zip, if the platform takes them together

    def add(self, sheet: Sheet, row: Row, cells: list[str], *entries: Entry) -> None:
        """`cells` are the row as the import file has it."""
        for entry in entries:
            if entry.id in self.entries:
                if self.rows[self.entries[entry.id].row] == cells:
                    return
                raise sheet.problem(row, f"the id {entry.id} is in an earlier row too")
            entry.row, self.entries[entry.id] = len(self.rows), entry
        self.rows.append(cells)

    def filled_in(self, points: Mapping[str, float]) -> tuple[bytes, list[str]]:
        """The import file, and the groups that it leaves out because their members' grades differ.

        It has only the rows with a grade, since to some platforms a blank cell erases one.
        """
        cells: dict[int, set[str]] = defaultdict(set)
        for each in self.entries.values():
            cells[each.row].add(EXCUSED if each.excused else str(rounded(points[each.id])) if each.id in points else "")
        rows = [
            [*row[: self.column], *cells[place], *row[self.column + 1 :]]
            for place, row in enumerate(self.rows)
            if len(cells[place]) == 1 and cells[place] != {""}
        ]
        uneven = dict.fromkeys(each.group for each in self.entries.values() if len(cells[each.row]) > 1)
        return as_csv([*self.head, *rows], quote_all=self.quote_all).encode(errors="replace"), list(uneven)


def choose_column(
    sheet: Sheet, pattern: re.Pattern[str], wanted: str | None, example: str
) -> tuple[int, re.Match[str]]:
    """The assignment's column, among those that fit `pattern`, by the whole of its header, its title or its id."""
    found = {column: match for column, text in enumerate(sheet.header) if (match := pattern.fullmatch(narrow(text)))}
    if not found:
        raise StaffError(f"{sheet.path} has no assignment's column, such as {example!r}: use the platform's export")
    fitting = [
        column
        for column, match in found.items()
        if wanted is None
        or simplified(wanted) in map(simplified, (match[0], match["title"], match.groupdict().get("id") or match[0]))
    ]
    if len(fitting) != 1:
        choices = ", ".join(repr(found[column][0]) for column in fitting or found)
        problem = "several assignments" if fitting else f"no assignment {wanted!r}"
        raise StaffError(f"{sheet.path} has {problem}: give --column with one of {choices}")
    return fitting[0], found[fitting[0]]


def stated_points(sheet: Sheet, column: int, text: str | None) -> float | None:
    """The most points, where a column's header states them."""
    if text is None:
        return None
    if not (points := sheet.number(Row(len(sheet.above) + 1, [text] * len(sheet.header)), column)):
        raise StaffError(f"{sheet.path} gives {sheet.header[column]!r} no points: set them, and export it again")
    return points
