"""The open grades folder. It holds the whole class in memory, and follows what other programs do to the folder."""

import functools
import hashlib
import threading
import time
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ..batch.cohort import Student, Work
from ..batch.freshness import refuse_if_stale
from ..batch.ledger import Ledger, Standing
from ..batch.memory import open_grades, recall_cohort, require_grades
from ..batch.publishing import LEADS, Published, leads_of, publish
from ..batch.statistics import Statistics
from ..batch.store import Record, Store
from ..marking.journal import Journal, Place
from ..marking.scheme import Scheme, cause_id
from .packages import Packages
from .questions import set_out

BY_ROW = ("mark", "answer", "edit", "agreed")  # the kinds of place that bear on one row's grade
NO_BEARING = ("verdict", "team")


@functools.cache
def handle(key: str) -> str:
    """Stands for a student or a work in an address, and for the name where names are hidden."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()[:12]


class RememberingStore(Store):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._records: dict[str, Record] = {}

    def record(self, key: str) -> Record:
        return self._records.get(key) or self._records.setdefault(key, super().record(key))


class Desk:
    """Hold `lock`, and call `refresh`, to use it. Close it when done."""

    def __init__(self, folder: Path) -> None:
        require_grades(folder)
        self.folder, self.lock = folder.resolve(), threading.RLock()
        self.journal, self.packages = Journal(self.folder), Packages()
        self.jobs = ThreadPoolExecutor(2)  # for grading and publishing, which outlast a request
        self.trials: dict[str, Any] = {}
        self.publishing: Future[Published] | None = None
        self._idle = ThreadPoolExecutor(1)
        self._standings: dict[str, Standing] = {}
        self._class_files: object = None
        self._marks_files: object = None
        self.refresh()
        self.everyone()

    def close(self) -> None:
        for executor in (self._idle, self.jobs):
            executor.shutdown(cancel_futures=True)
        self.packages.close()

    def refresh(self) -> None:
        cache = self.folder / ".cache"
        marks_files = _stamps(self.folder / "marks.csv", cache / "class.json", cache / "published.json")
        if marks_files != self._marks_files:
            class_files = _stamps(cache / "records"), [path.read_bytes() for path in cache.glob("class.json")]
            self._open(is_new=class_files != self._class_files)
            self._class_files, self._marks_files = class_files, marks_files
        self.journal.refresh()
        self._forget({place for place in self.journal.touched if place.kind not in NO_BEARING})
        self.journal.touched.clear()

    def _open(self, is_new: bool) -> None:
        if is_new:
            self.store = RememberingStore(self.folder)
            self.cohort = recall_cohort(self.store)
        self.ledger = Ledger(self.store, self.cohort, self.journal)
        self.journal.create()
        set_out(self.journal, self.cohort.rubric)
        self.ledger.take_in_marks_file()
        self._standings.clear()
        self.published = self.store.recall("grades") or {}, self.store.recall("published") or 0
        kept = self.store.recall("leads")
        self.leads = LEADS.validate_python(kept) if kept else leads_of(self.cohort, self.store)
        if is_new:
            self._survey()
        self._idle.submit(self._catch_up)

    def _survey(self) -> None:
        """All that depends on the records alone."""
        cohort = self.cohort
        self.students = {handle(each.key): each for each in cohort.students}
        self.members: dict[str, list[Student]] = defaultdict(list)  # by row: a student's own, or a group's
        for student in cohort.students:
            for row in dict.fromkeys([student.id, *([cohort.works[student.work].id] if student.work else [])]):
                self.members[row].append(student)
        counted = (cohort.works[each.work] for each in cohort.students if each.work and not each.excused)
        readable = (each for each in counted if each.attached or not self.ledger.record(each.key).unusable)
        self.works = {handle(each.key): each for each in readable}  # those whose answers are to be marked
        self.summary = Statistics(cohort)
        for each in self.everyone():
            if each.report:
                self.summary.add(each.grade, each.report, each.record)
        self.causes = {cause_id(*key): (*key, grades) for key, grades in self.summary.commonest_causes()}

    def _forget(self, places: set[Place]) -> None:
        if any(place.kind not in BY_ROW for place in places):
            self.ledger.scheme = Scheme(self.journal, self.cohort)
            self._standings.clear()
            self._idle.submit(self._catch_up)
        for student in (each for place in places for each in self.members.get(place.owner, ())):
            self._standings.pop(student.id, None)

    def _catch_up(self) -> None:
        """Work out the grades again between requests, before a screen needs them all."""
        for student in self.cohort.students:
            if student.id not in self._standings:
                time.sleep(0.0001)  # a request that is waiting takes the lock
                with self.lock:
                    if self.students.get(handle(student.key)) is student:
                        self.standing(student)

    def standing(self, student: Student) -> Standing:
        if student.id not in self._standings:
            self._standings[student.id] = self.ledger.standing(student)
        return self._standings[student.id]

    def everyone(self) -> list[Standing]:
        return [self.standing(each) for each in self.cohort.students]

    def files(self, work: Work) -> dict[str, Path]:
        return self.packages.files(self.store, work, self.ledger.record(work.key).sha256, self.cohort.rubric.names)

    def publish(self) -> Published:
        """As the `publish` command does. It reads the folder for itself, so it runs without the lock."""
        with open_grades(self.folder) as store:
            refuse_if_stale(self.folder, recall_cohort(store))
            published = publish(store)
        with self.lock:
            self.refresh()
        return published


def _stamps(*paths: Path) -> list[tuple[int, int] | None]:
    return [(path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None for path in paths]
