"""A grades folder, opened: the class, its marks and its records, from which any student's grade follows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial

from ...results import Report
from .. import StaffError
from ..gradebook.marks import Marks, MarksFile
from ..marking.journal import Journal, Place
from ..marking.merging import Cells, Merged, cells_of, merge, new_stamp
from ..marking.scheme import Own, Scheme
from .cohort import Cohort, Student
from .grades import Grade, report_of, settle
from .memory import recall_cohort
from .slip_days import slip_days_left
from .store import Record, Store


@dataclass(frozen=True)
class Standing:
    """One student's grade, with all that it was made from."""

    student: Student
    grade: Grade
    record: Record
    report: Report | None
    marks: Marks


class Ledger:
    """Opening one writes nothing. Raises StaffError if the marks or the slip days can't be read."""

    def __init__(self, store: Store, cohort: Cohort | None = None, journal: Journal | None = None) -> None:
        self.store, self.cohort = store, cohort or recall_cohort(store)
        if not self.cohort.is_graded:
            raise StaffError(f"the last run into {store.folder} did not finish: run `batch` again")
        self.marks = MarksFile(store.folder / "marks.csv", self.cohort.rubric.automatic, self.cohort.rubric.manual)
        self.marks.read(self.cohort.ids, self.cohort.former)
        self.journal = journal or Journal(store.folder)
        self.scheme = Scheme(self.journal, self.cohort)
        self._slip_days = slip_days_left(store.folder, self.cohort)
        self._works = {each.id: each.key for each in self.cohort.works.values()}
        self._record = lru_cache(1)(store.record)

    def __iter__(self) -> Iterator[Standing]:
        """One at a time, so that no more than one report is in memory."""
        return map(self.standing, self.cohort.students)

    def record(self, work: str) -> Record:
        return self._record(work) if work and self.cohort.works[work].file else Record()

    def standing(self, student: Student) -> Standing:
        record, marks = self.record(student.work), self.marks_of(student.id)
        if student.work and student.group:
            marks = marks.over(self.marks_of(self.cohort.works[student.work].id))
        report = report_of(record, self.cohort.rubric)
        grade = settle(student, self.cohort, record, report, marks, self._slip_days[student.id])
        return Standing(student, grade, record, report, marks)

    def marks_of(self, row: str) -> Marks:
        """By a student's id, or a group's: those of marks.csv and of the review app together."""
        return self.merged(row).marks if self.journal.version else self.marks.by_student.get(row) or Marks()

    def merged(self, row: str) -> Merged:
        own, in_file = self.journal.of("mark", row), self.marks.by_student.get(row) or Marks()
        return merge(own, partial(self.compose, row), in_file, self.agreed(row))

    def compose(self, row: str, own: Own) -> Marks:
        record = self.record(self._works[row]) if row in self._works else None
        return self.scheme.marks(row, {column: mark for column, mark in own.items() if mark}, record)

    def agreed(self, row: str) -> Cells:
        return self.journal.of("agreed", row).get(self.marks.stamps.get(row, ""), {})

    def take_in_marks_file(self) -> None:
        """Enter in the journal, if there is one, what has been typed into marks.csv."""
        if not self.journal.path.exists():
            return
        with self.journal.writing():
            self.scheme, agreed = Scheme(self.journal, self.cohort), {}
            for row in dict.fromkeys([*(each.id for each in self.cohort.students), *self._works]):
                in_file = self.marks.by_student.get(row) or Marks()
                if cells_of(in_file) != self.agreed(row):
                    merged = self.merged(row)
                    values = {Place("mark", row, name): value for name, value in merged.incoming.items()}
                    self.journal.save("marks.csv", "Typed into the file", in_file.reason, values)
                    agreed[Place("agreed", row, self.marks.stamps.get(row, ""))] = merged.agreed or None
            self.journal.save("", "", "", agreed)

    def for_marks_file(self, rows: Mapping[str, Marks]) -> dict[str, tuple[str, Marks]]:
        """Those of the rows that marks.csv lags behind, each with a new stamp. A disputed row stays as it was typed."""
        behind = {}
        for row, marks in rows.items():
            marks = self.marks.acceptable(marks)
            if not marks.disputes and cells_of(marks) != cells_of(self.marks.by_student.get(row) or Marks()):
                behind[row] = new_stamp(), marks
        if behind:  # through another snapshot, so that this one stays as it was published
            agreed = {Place("agreed", row, stamp): cells_of(marks) or None for row, (stamp, marks) in behind.items()}
            Journal(self.store.folder).save("", "", "", agreed)
        return behind
