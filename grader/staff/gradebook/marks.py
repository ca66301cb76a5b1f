"""marks.csv: the points that a person gives, and overrides. The file is the instructor's, so we only ever add to it."""

import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .sheet import Ids, Row, Sheet, narrow, read_sheet, write_sheet

OURS = ("id", "name", "answers", "zip")
THEIRS = ("override", "reason", "comment")
OUT_OF = re.compile(r"\s*\(out of [^()]*\)$", re.IGNORECASE)


@dataclass
class Marks:
    """One student's row."""

    points: dict[str, float] = field(default_factory=dict)  # by part; one that is not marked yet is absent
    override: float | None = None  # the final total, whatever the rest says
    reason: str = ""
    comment: str = ""
    zip: str = ""  # the tag of the zip that was marked

    @property
    def is_blank(self) -> bool:
        return not self.points and self.override is None


class MarksFile:
    def __init__(self, path: Path, parts: Mapping[str, float], out_of: float) -> None:
        """`parts` are the most points for each part that a person marks, and `out_of` is the most in all."""
        self._path, self._parts, self._out_of = path, parts, out_of
        self.by_student: dict[str, Marks] = {}
        self.strangers: list[str] = []  # the marked rows about nobody in the class
        self._rows: dict[str, Row] = {}
        self._sheet = Sheet(path, ",", [], [])

    def read(self, ids: Ids) -> None:
        self.by_student, self.strangers, self._rows = {}, [], {}
        if not self._path.exists():
            return
        sheet = self._sheet = read_sheet(self._path, ["id"], ["override"])
        sheet.header = [OUT_OF.sub("", narrow(title)) for title in sheet.header]
        columns = {title: sheet.column(title) for title in (*OURS, *THEIRS, *self._parts)}
        for row in sheet.rows:
            student, marks = ids.find(sheet.identifier(row, columns["id"])), self._marks(row, columns)
            if student is None:
                if not marks.is_blank:
                    self.strangers.append(str(sheet.problem(row, f"no student has the id {row[columns['id']]!r}")))
            elif self.by_student.setdefault(student, marks) != marks:
                raise sheet.problem(row, f"{student} is on line {self._rows[student].line} too: keep one row")
            else:
                self._rows[student] = row

    def _marks(self, row: Row, columns: Mapping[str, int | None]) -> Marks:
        sheet, points = self._sheet, {}
        for title, most in {**self._parts, "override": self._out_of}.items():
            if (value := sheet.number(row, columns[title])) is not None:
                if not 0 <= value <= most:
                    raise sheet.problem(row, f"{title} is {value:g}, and must be from 0 to {most:g}")
                points[title] = value
        override = points.pop("override", None)
        if override is not None and not row[columns["reason"]]:
            raise sheet.problem(row, "an override needs a reason")
        return Marks(points, override, *(row[columns[title]] for title in ("reason", "comment", "zip")))

    def prefill(self, students: Iterable[tuple[str, str, str, str]], backup: Path) -> None:
        """Give each student a row, with the cells that are ours. A file that lacks nothing is left as it is."""
        sheet = self._sheet
        before = [list(sheet.header), *(list(row.cells) for row in sheet.rows)]
        sheet.header += [title for title in (*OURS, *self._parts, *THEIRS) if sheet.column(title) is None]
        for row in sheet.rows:
            row.cells += [""] * (len(sheet.header) - len(row.cells))
        ours = [column for title in OURS if (column := sheet.column(title)) is not None]
        for cells in students:
            row = self._rows.get(cells[0]) or Row(0, [""] * len(sheet.header))
            if cells[0] not in self._rows:
                sheet.rows.append(row)
            elif not self.by_student[cells[0]].is_blank:
                continue  # it keeps the tag of the zip that was marked
            elif all(row[column] == cell for column, cell in zip(ours[2:], cells[2:], strict=True)):
                continue
            for column, cell in zip(ours, cells, strict=True):
                row.cells[column] = cell
        if before != [sheet.header, *(row.cells for row in sheet.rows)]:
            if self._path.exists():
                shutil.copyfile(self._path, backup)
            header = [f"{t} (out of {self._parts[t]:g})" if t in self._parts else t for t in sheet.header]
            write_sheet(self._path, [header, *(row.cells for row in sheet.rows)], separator=sheet.separator)
