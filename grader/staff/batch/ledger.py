"""A grades folder, opened: the class, its marks and its records, from which any student's grade follows."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...results import Report
from .. import StaffError
from ..gradebook.marks import Marks, MarksFile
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
    """It writes nothing. Raises StaffError if marks.csv or the slip days can't be read."""

    def __init__(self, store: Store, cohort: Cohort | None = None) -> None:
        self.store, self.cohort = store, cohort or recall_cohort(store)
        if not self.cohort.is_graded:
            raise StaffError(f"the last run into {store.folder} did not finish: run `batch` again")
        self.marks = MarksFile(store.folder / "marks.csv", self.cohort.rubric.automatic, self.cohort.rubric.manual)
        self.marks.read(self.cohort.ids, self.cohort.former)
        self._slip_days = slip_days_left(store.folder, self.cohort)

    def __iter__(self) -> Iterator[Standing]:
        """One at a time, so that no more than one report is in memory."""
        return map(self.standing, self.cohort.students)

    def standing(self, student: Student) -> Standing:
        work = self.cohort.works.get(student.work)
        record = self.store.record(work.key) if work and work.file else Record()
        marks = self.marks_of(student.id)
        if work and student.group:
            marks = marks.over(self.marks_of(work.id))
        grade = settle(student, self.cohort, record, marks, self._slip_days[student.id])
        return Standing(student, grade, record, report_of(record, self.cohort.rubric), marks)

    def marks_of(self, row: str) -> Marks:
        """By a student's id, or a group's."""
        return self.marks.by_student.get(row, Marks())
