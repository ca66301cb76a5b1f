"""Dates as people and spreadsheets spell them. One that could be read in two ways is refused."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone, tzinfo

from dateutil import parser, tz

EXAMPLE = "2027-01-31 23:59"
NUMERIC = re.compile(r"(?<![0-9:./-])([0-9]{1,2})([/.-]) ?([0-9]{1,2})\2 ?([0-9]{4}|[0-9]{2})(?![0-9:])")
SPREADSHEET_EPOCH = datetime(1899, 12, 30)
# What a text leaves out comes from the default, so two defaults show what it leaves out.
EARLY, LATE = datetime(2000, 1, 1, 0, 0, 0), datetime(2004, 3, 3, 23, 0, 0)


@dataclass(frozen=True)
class Calendar:
    zone: tzinfo  # of the times that name none
    day_first: bool | None = None  # how to read 01/02/2027

    def for_column(self, texts: Iterable[str]) -> "Calendar":
        """With the order that the column shows, if it shows one: 13/02/2027 settles 01/02/2027."""
        dates = [(int(date[1]), int(date[3])) for text in texts if (date := NUMERIC.search(text))]
        orders = {first > 12 for first, second in dates if (first > 12) != (second > 12)}
        return replace(self, day_first=orders.pop()) if self.day_first is None and len(orders) == 1 else self

    def place(self, time: datetime) -> datetime:
        return (time if time.tzinfo else time.replace(tzinfo=self.zone)).astimezone(timezone.utc)

    def deadline(self, text: str) -> datetime:
        """A day with no time ends at midnight, and 23:59 lasts to the end of that minute. Raises ValueError."""
        time, has_clock = self._parse(text)
        if not has_clock:
            time = time.replace(hour=23, minute=59)
        return self.place(time.replace(second=59) if (time.minute, time.second) == (59, 0) else time)

    def moment(self, text: str) -> datetime:
        time, has_clock = self._parse(text)
        if not has_clock:
            raise ValueError(f"{text!r} has no time of day: write it like {EXAMPLE}")
        return self.place(time)

    def _parse(self, text: str) -> tuple[datetime, bool]:
        if re.fullmatch(r"[4-6][0-9]{4}([.,][0-9]+)?", text):  # a date cell that lost its format: days since 1900
            seconds = round(float(text.replace(",", ".")) * 86400)
            return SPREADSHEET_EPOCH + timedelta(seconds=seconds), not text.isdigit()
        spelled = NUMERIC.sub(self._year_first, " ".join(text.split()), count=1)
        spelled = re.sub(r"(UTC|GMT) ?(?=[+-])", "", spelled)  # dateutil takes UTC+2 for two hours west
        early = late = None
        with suppress(parser.ParserError, OverflowError):
            early, late = (parser.parse(spelled, default=day, tzinfos=self._zone_named) for day in (EARLY, LATE))
        if not (early and late and early.date() == late.date() and 2000 <= early.year < 2200):
            raise ValueError(f"{text!r} is not a whole date: write it like {EXAMPLE}")
        return early, early.hour == late.hour

    def _year_first(self, date: "re.Match[str]") -> str:
        first, second, year = int(date[1]), int(date[3]), int(date[4]) % 100 + 2000
        day_first = self.day_first
        if day_first is None:
            if first != second and max(first, second) <= 12 and date[2] != ".":
                raise ValueError(f"{date[0]!r} may be day/month or month/day: add --date-order dmy or mdy")
            day_first = first > 12 or (date[2] == "." and second <= 12)
        day, month = (first, second) if day_first else (second, first)
        if month > 12 or (len(date[4]) == 4 and int(date[4]) != year):
            raise ValueError(f"{date[0]!r} is not a date in the order {'day/month' if day_first else 'month/day'}/year")
        return f"{year}-{month:02}-{day:02}"

    def _zone_named(self, name: str | None, offset: int | None) -> tzinfo | None:
        if offset is not None:
            return tz.tzoffset(None, offset)
        if name and name not in {self.zone.tzname(datetime(2027, month, 15)) for month in (1, 7)}:
            raise ValueError(f"the time zone {name} is ambiguous: give --timezone, such as America/Chicago")
        return None
