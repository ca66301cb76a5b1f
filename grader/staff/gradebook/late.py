"""The late policy: a due date, a share for each day begun, and extensions."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from ..platforms import Submission
from .dates import Calendar
from .sheet import Ids, Row, Sheet, read_sheet

ID = ("id", "student id", "user id", "identifier", "username", "login", "eid", "sis login id", "sis user id")
SUBMITTED = ("submitted", "submitted at", "time", "submission time", "timestamp", "last modified (submission)", "date")
DUE = ("due", "due date", "new due date", "deadline", "until")
DAYS = ("days", "extra days", "extension days")


@dataclass(frozen=True)
class Lateness:
    days: int | None = 0  # None where the time is not known
    share: float = 0  # of the points earned, to be taken off
    flagged: bool = False  # by the platform

    @property
    def label(self) -> str:
        return str(self.days or "") if self.days is not None else "flagged" if self.flagged else "unknown"


@dataclass
class LatePolicy:
    calendar: Calendar
    due: datetime | None = None
    per_day: float = 0
    grace: timedelta = timedelta()
    times: dict[str, datetime] = field(default_factory=dict)
    extensions: dict[str, datetime] = field(default_factory=dict)
    strangers: list[str] = field(default_factory=list)  # the rows about nobody in the class

    def of(self, submission: Submission) -> Lateness:
        time = self.times.get(submission.id) or submission.time
        if self.due and time:
            over = self.calendar.place(time) - self.extensions.get(submission.id, self.due) - self.grace
            days = max(0, math.ceil(over / timedelta(days=1)))
            return Lateness(days, min(1.0, days * self.per_day))
        unknown = self.due and submission.flagged_late is None
        return (
            Lateness(None, flagged=bool(submission.flagged_late)) if unknown or submission.flagged_late else Lateness()
        )

    def read_times(self, path: Path, ids: Ids) -> None:
        """Of a student's several rows the latest counts, as the latest zip does."""
        sheet = read_sheet(path, ID, SUBMITTED)
        column = sheet.column(*SUBMITTED)
        calendar = self.calendar.for_column(row[column] for row in sheet.rows)
        for student, row in self._known(sheet, ids):
            if row[column] not in ("", "-"):
                try:
                    time = calendar.moment(row[column])
                except ValueError as error:
                    raise sheet.problem(row, str(error)) from None
                self.times[student] = max(time, self.times.get(student, time))

    def read_extensions(self, path: Path, ids: Ids) -> None:
        """A row gives a new due date, or a number of days to add."""
        assert self.due
        sheet = read_sheet(path, ID, (DUE[0], *DAYS, *DUE[1:]))
        due_column, days_column = sheet.column(*DUE), sheet.column(*DAYS)
        calendar = self.calendar.for_column(row[due_column] for row in sheet.rows)
        for student, row in self._known(sheet, ids):
            days = sheet.number(row, days_column)
            try:
                if (days is None) == (not row[due_column]):
                    raise ValueError("give either a new due date or a number of days")
                if days is None:
                    due = calendar.deadline(row[due_column])
                elif 0 <= days <= 366:  # by the clock on the wall, which may change in between
                    due = calendar.place(self.due.astimezone(calendar.zone) + timedelta(days=days))
                else:
                    raise ValueError(f"an extension is from 0 to 366 days, not {days:g}")
                if due < self.due:
                    raise ValueError(f"{row[due_column]!r} is before the class's own due date")
                if self.extensions.setdefault(student, due) != due:
                    raise ValueError(f"{student} has another extension further up: keep one")
            except ValueError as error:
                raise sheet.problem(row, str(error)) from None

    def _known(self, sheet: Sheet, ids: Ids) -> Iterator[tuple[str, Row]]:
        column = sheet.column(*ID)
        for row in sheet.rows:
            if student := ids.find(sheet.identifier(row, column)):
                yield student, row
            else:
                self.strangers.append(str(sheet.problem(row, f"no student has the id {row[column]!r}")))
