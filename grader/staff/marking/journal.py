"""review.sqlite3: every change that staff have made, with who, when and why. No change is ever deleted.

A change gives new JSON values to some places. The present state is the latest value at each place.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from .. import StaffError

FILE = "review.sqlite3"
FORMAT = 1
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS changes (id INTEGER PRIMARY KEY, who, at, what, why, undoes);
CREATE TABLE IF NOT EXISTS edits (change INTEGER, kind TEXT, owner TEXT, field TEXT, before TEXT, after TEXT);
CREATE INDEX IF NOT EXISTS by_change ON edits (change);
CREATE INDEX IF NOT EXISTS by_owner ON edits (owner, kind, field, change);
CREATE INDEX IF NOT EXISTS by_undone ON changes (undoes);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
WAIT_SECONDS = 20  # for another process's write


class Place(NamedTuple):
    kind: str
    owner: str = ""  # such as a row of marks.csv, or a question
    field: str = ""


@dataclass(frozen=True)
class Entry:
    """One change."""

    id: int
    who: str  # empty for bookkeeping, which is not shown
    at: datetime
    what: str
    why: str
    is_undone: bool
    edits: list[tuple[Place, Any, Any]]  # each with its value before and after


class Conflict(Exception):
    """Somebody has changed this place since the writer last saw it."""

    def __init__(self, entry: Entry, place: Place) -> None:
        super().__init__(f"{entry.who} changed this at {entry.at:%H:%M:%S}: {entry.what}")
        self.entry, self.place = entry, place


class Journal:
    """A snapshot, until `refresh` or a write. Any number of processes may have one. Threads must take turns."""

    def __init__(self, folder: Path) -> None:
        self.path, self.version = folder / FILE, 0
        self.touched: set[Place] = set()  # since the caller last cleared it
        self._values: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
        self._writer: sqlite3.Connection | None = None
        self.refresh()

    def create(self) -> None:
        with self._connected() as database:
            database.executescript(SCHEMA)

    def of(self, kind: str, owner: str = "") -> Mapping[str, Any]:
        """The values by field. The caller must not change them."""
        return self._values.get((kind, owner), {})

    def at(self, place: Place) -> Any:
        return self.of(place.kind, place.owner).get(place.field)

    def refresh(self) -> None:
        if not self.path.exists():
            return
        with self._connected() as database:
            [[written_by]] = database.execute("PRAGMA user_version")
            if written_by > FORMAT:
                raise StaffError(f"{self.path} is from a later version of Seqlab: install that one")
            query = "SELECT change, kind, owner, field, after FROM edits WHERE change > ? ORDER BY change, rowid"
            for change, kind, owner, field, after in database.execute(query, [self.version]) if written_by else ():
                self._values[kind, owner][field] = json.loads(after)
                if after == "null":
                    del self._values[kind, owner][field]
                self.version = change
                self.touched.add(Place(kind, owner, field))

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Up to date, and with no other writer until the end, when all that was saved is on the disk, or none is."""
        if self._writer:
            yield self._writer
            return
        with self._connected() as database:
            database.execute("BEGIN IMMEDIATE")
            self._writer = database
            try:
                self.refresh()
                yield database
                database.execute("COMMIT")
            finally:
                self._writer = None
        self.refresh()

    def save(
        self, who: str, what: str, why: str, values: Mapping[Place, Any], seen: int | None = None, undoes: int = 0
    ) -> int | None:
        """Returns the change's id, if anything changed. A value of None clears its place.

        Raises Conflict if it would replace a value that is newer than the version `seen`.
        """
        change = None
        with self.writing() as database:
            values = {place: value for place, value in values.items() if value != self.at(place)}
            for place in values if seen is not None else ():
                query = "SELECT max(change) FROM edits WHERE kind = ? AND owner = ? AND field = ? AND change > ?"
                if later := database.execute(query, [*place, seen]).fetchone()[0]:
                    raise Conflict(self.entry(later), place)
            if values:
                now = datetime.now().astimezone().isoformat(timespec="seconds")
                row = [who, now, what, why, undoes]
                change = database.execute("INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
                edits = [(change, *at, json.dumps(self.at(at)), json.dumps(value)) for at, value in values.items()]
                database.executemany("INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?)", edits)
        return change

    def undo(self, change: int, who: str) -> int | None:
        """By a new change, which can be undone in turn. Later changes to the same places must be undone first."""
        with self.writing():
            entry = self.entry(change)
            values = {place: before for place, before, _ in entry.edits}
            is_latest = all(self.at(place) == after for place, _, after in entry.edits)
            return self.save(who, f"Undid: {entry.what}", "", values, None if is_latest else change, change)

    def entry(self, change: int) -> Entry:
        """Raises KeyError if there is none."""
        return {each.id: each for each in self._entries("id = ?", [change])}[change]

    def history(self, owners: tuple[str, ...] = (), before: int = 0, limit: int = 100) -> list[Entry]:
        """The latest first. With `owners`, only the changes to their places."""
        theirs = f"id IN (SELECT change FROM edits WHERE owner IN ({', '.join('?' * len(owners))}))" if owners else "1"
        condition = f"who != '' AND {theirs} AND id < ? ORDER BY id DESC LIMIT ?"
        return self._entries(condition, [*owners, before or self.version + 1, limit])

    def count_since(self, version: int) -> int:
        with self._connected() as database:
            return database.execute("SELECT count(*) FROM changes WHERE id > ? AND who != ''", [version]).fetchone()[0]

    def _entries(self, condition: str, values: list[Any]) -> list[Entry]:
        def is_undone(change: int) -> bool:
            later = database.execute("SELECT max(id) FROM changes WHERE undoes = ?", [change]).fetchone()[0]
            return bool(later) and not is_undone(later)

        def edits(change: int) -> list[tuple[Place, Any, Any]]:
            rows = database.execute("SELECT kind, owner, field, before, after FROM edits WHERE change = ?", [change])
            return [(Place(*place), json.loads(before), json.loads(after)) for *place, before, after in rows]

        with self._connected() as database:
            rows = database.execute(f"SELECT id, who, at, what, why FROM changes WHERE {condition}", values).fetchall()
            return [
                Entry(change, who, datetime.fromisoformat(at), what, why, is_undone(change), edits(change))
                for change, who, at, what, why in rows
            ]

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        if self._writer:
            yield self._writer
            return
        try:
            with closing(sqlite3.connect(self.path, WAIT_SECONDS, isolation_level=None)) as database:
                yield database
        except sqlite3.Error as error:
            raise StaffError(f"{self.path}, which holds the review app's marks, can't be used: {error}") from None
