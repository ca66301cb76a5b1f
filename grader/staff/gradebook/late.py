"""Late work: how many days late each student is, and what those days cost."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from ... import assignments
from ...course import Schedule
from .dates import Calendar
from .sheet import ID, Ids, Row, Sheet, read_sheet, simplified

SUBMITTED = ("submitted", "submitted at", "time", "submission time", "timestamp", "last modified (submission)", "date")
DUE = ("due", "due date", "new due date", "deadline", "until")
DAYS = ("days", "extra days", "extension days")
HOURS = ("hours", "extra hours", "extension hours")


@dataclass(frozen=True)
class Lateness:
    """Against the student's own due date."""

    days: int | None = 0  # begun; None where the time is not known
    flagged: bool = False  # by the platform
    past_cutoff: bool = False

    @property
    def label(self) -> str:
        return str(self.days or "") if self.days is not None else "flagged" if self.flagged else "unknown"


def cost(lateness: Lateness, schedule: Schedule, slip_days_left: int) -> tuple[int, float]:
    """The slip days that it uses up, and the share of the points earned that is taken off."""
    if lateness.past_cutoff:
        return 0, 1
    days = lateness.days or 0
    slip_days = max(0, min(days, slip_days_left, days if schedule.max_slip_days is None else schedule.max_slip_days))
    return slip_days, min(schedule.cap, (days - slip_days) * schedule.per_day)


@dataclass
class Deadlines:
    calendar: Calendar
    schedule: Schedule
    due: datetime | None = None
    times: dict[str, datetime] = field(default_factory=dict)  # of submission, where the instructor gave them
    extensions: dict[str, datetime] = field(default_factory=dict)
    strangers: list[str] = field(default_factory=list)  # the rows about nobody in the class

    def of(self, student: str, time: datetime | None, flagged: bool | None) -> Lateness:
        """`flagged` is None where the platform does not say."""
        if self.due and time:
            over = time - self.extensions.get(student, self.due) - timedelta(minutes=self.schedule.grace_minutes)
            days, cutoff = over / timedelta(days=1), self.schedule.cutoff_days
            return Lateness(max(0, math.ceil(days)), past_cutoff=cutoff is not None and days > cutoff)
        return Lateness(None, bool(flagged)) if flagged or (self.due and flagged is None) else Lateness()

    def read_times(self, path: Path, ids: Ids) -> None:
        """Of a student's several rows the latest counts, as the latest zip does."""
        sheet = read_sheet(path, ID, SUBMITTED)
        column = sheet.column(*SUBMITTED)
        calendar = self.calendar.for_column(row[column] for row in sheet.rows)
        for student, row in self._known(sheet, sheet.rows, ids):
            if row[column] not in ("", "-"):
                try:
                    time = calendar.moment(row[column])
                except ValueError as error:
                    raise sheet.problem(row, str(error)) from None
                self.times[student] = max(time, self.times.get(student, time))

    def read_extensions(self, path: Path, ids: Ids, graded: list[str], all_are_listed: bool = False) -> None:
        """A row gives a new due date, or a time to add. One that names no assignment holds for them all."""
        assert self.due
        sheet, rows = extensions_for(path, graded)
        due_column, days_column, hours_column = (sheet.column(*titles) for titles in (DUE, DAYS, HOURS))
        calendar = self.calendar.for_column(row[due_column] for row in sheet.rows)
        for student, row in self._known(sheet, rows, ids, all_are_listed):
            days, hours = sheet.number(row, days_column), sheet.number(row, hours_column)
            try:
                if (days is None and hours is None) == (not row[due_column]):
                    raise ValueError("give either a new due date or a number of days")
                if row[due_column]:
                    due = calendar.deadline(row[due_column])
                elif 0 <= (days := (days or 0) + (hours or 0) / 24) <= 366:
                    # By the clock on the wall, which may change in between.
                    due = calendar.place(self.due.astimezone(calendar.zone) + timedelta(days=days))
                else:
                    raise ValueError(f"an extension is from 0 to 366 days, not {days:g}")
                if due < self.due:
                    raise ValueError(f"{row[due_column]!r} is before the class's own due date")
                if self.extensions.setdefault(student, due) != due:
                    raise ValueError(f"{student} has another extension further up: keep one")
            except ValueError as error:
                raise sheet.problem(row, str(error)) from None

    def _known(self, sheet: Sheet, rows: list[Row], ids: Ids, strictly: bool = False) -> Iterator[tuple[str, Row]]:
        column = sheet.column(*ID)
        for row in rows:
            if student := ids.find(sheet.identifier(row, column)):
                yield student, row
            elif strictly:
                raise sheet.problem(row, f"nobody in the gradebook has the id {row[column]!r}: fix or delete the row")
            else:
                self.strangers.append(str(sheet.problem(row, f"no student has the id {row[column]!r}")))


def extensions_for(path: Path, graded: list[str]) -> tuple[Sheet, list[Row]]:
    sheet = read_sheet(path, ID, (DUE[0], *DAYS, *DUE[1:], *HOURS))
    return sheet, [row for row in sheet.rows if _is_about(sheet, row, graded)]


def _is_about(sheet: Sheet, row: Row, graded: list[str]) -> bool:
    name, known = simplified(row[sheet.column("assignment", "homework")]), assignments.available()
    name = name.replace(" ", "_")
    if name and name not in known:
        raise sheet.problem(row, f"the assignment {name!r} is none of {', '.join(known)}")
    return not name or name in graded
