"""A student's grade: the grader's points and a person's, adjusted, less the late deduction, unless it is overridden."""

from dataclasses import dataclass, field, replace
from typing import Literal

from ...results import Report, rounded
from ..gradebook.late import cost
from ..gradebook.marks import Marks
from .cohort import Cohort, Rubric, Student, Work, label
from .store import Record

Status = Literal["graded", "incomplete", "unusable", "missing", "excused"]
UNMARKED = "not marked yet"
IMPORT_ERROR, NO_WEIGHTS = "error at import", "no trained weights"  # notes
PASSED, NOT_PASSED = "satisfactory", "unsatisfactory"


@dataclass
class Grade:
    """Only a grade that is final has a total, so nothing else can reach a gradebook."""

    id: str
    name: str
    key: str  # names the student's page and result
    status: Status
    total: float | None = None
    result: str = ""  # satisfactory or unsatisfactory, where the course has a pass mark
    parts: dict[str, float] = field(default_factory=dict)
    adjustment: float = 0
    late: str = ""  # days; or "flagged" or "unknown" without a time
    slip_days: int = 0  # of those days, the ones that were free
    slip_days_left: int | None = None
    late_share: float = 0
    deduction: float = 0
    override: str = ""  # the reason
    problem: str = ""  # why there is no total
    notes: list[str] = field(default_factory=list)  # for staff
    file: str = ""
    group: str = ""
    work: str = ""  # the key of what was graded

    @property
    def label(self) -> str:
        return label(self.name, self.id)

    @property
    def in_short(self) -> str:
        return self.status if self.total is None else f"{self.total:g} {self.result}".strip()

    @property
    def needs_attention(self) -> bool:
        """Whether it lacks more than its marks. Those who lack only that are many, and would bury the rest."""
        return bool(self.problem) and not self.problem.startswith(UNMARKED)

    @property
    def remarks(self) -> str:
        override = self.override and f"override: {self.override}"
        return "; ".join(filter(None, [self.problem, override, *self.notes]))

    def share(self, out_of: float) -> float | None:
        """What goes to the gradebook, from 0 to 1."""
        return None if self.total is None else float(self.result == PASSED) if self.result else self.total / out_of


def tag(record: Record) -> str:
    """Short for the zip's hash, and not a number to a spreadsheet."""
    return record.sha256 and f"#{record.sha256[:8]}"


def report_of(record: Record, rubric: Rubric) -> Report | None:
    graded = [record.graded[name] for name in rubric.names if name in record.graded]
    if record.unusable or len(graded) < len(rubric.names):
        return None
    manual = [(part.partition(".")[0], part.partition(".")[2], most) for part, most in rubric.manual.items()]
    return Report(
        [replace(g.result, manual={p: most for name, p, most in manual if name == g.result.name}) for g in graded],
        [name for name in graded[0].protections if all(name in each.protections for each in graded if each.submitted)],
        not_submitted=[each.result.name for each in graded if not each.submitted],
    )


def older_handouts(record: Record, cohort: Cohort) -> dict[str, str]:
    """By assignment, the version that the work began from, where a later one has been handed out."""
    issued = cohort.handouts
    return {name: own for name, own in record.handouts.items() if own and issued.get(name) and own != issued[name][-1]}


def settle(
    student: Student, cohort: Cohort, record: Record, report: Report | None, marks: Marks, slip_days_left: int
) -> Grade:
    """`marks` are the student's own, over the group's."""
    rubric, work = cohort.rubric, cohort.works.get(student.work)
    grade = Grade(student.id, student.name, student.key, "graded", group=student.group, work=student.work)
    errors = {}
    for assignment in report.assignments if report else ():
        for part in assignment.parts:
            if error := next((check for check in part.checks if check.status == "error"), None):
                errors[f"{assignment.name}.{part.name}"] = f'"{error.title}" could not be run: {error.message}'
            else:
                grade.parts[f"{assignment.name}.{part.name}"] = part.score
    grade.parts |= {part: rounded(points) for part, points in marks.points.items()}
    if not rubric.automatic.keys() <= marks.points.keys():
        grade.status, grade.problem = _standing(
            work, record, report, [errors[p] for p in errors if p not in marks.points]
        )
    if not grade.problem and (unmarked := [part for part in rubric.manual if part not in marks.points]):
        grade.status, grade.problem = "incomplete", f"{UNMARKED}: {', '.join(unmarked)}"
    grade.file, grade.late = work.file if work else "", student.lateness.label
    grade.slip_days, grade.late_share = (
        (0, 0) if student.excused else cost(student.lateness, cohort.schedule, slip_days_left)
    )
    grade.slip_days_left = slip_days_left - grade.slip_days
    grade.notes = _notes(student, cohort, record, report, marks)
    if student.excused:
        grade.status, grade.problem = "excused", ""
    elif marks.disputes:
        grade.status, grade.problem = "incomplete", _disagreement(marks)
    elif marks.override is not None:
        grade.status, grade.problem, grade.total, grade.override = "graded", "", rounded(marks.override), marks.reason
    elif grade.status == "graded":
        earned = sum(grade.parts.values())
        grade.adjustment = rounded(
            min(max(marks.adjustment, -earned), rubric.out_of - earned) if marks.adjustment else 0
        )
        grade.deduction = rounded((earned + grade.adjustment) * grade.late_share)
        grade.total = rounded(earned + grade.adjustment - grade.deduction)
    if grade.status != "incomplete" and grade.adjustment != rounded(marks.adjustment):
        grade.notes.append(f"of the adjustment of {marks.adjustment:+g}, only {grade.adjustment:+g} could be applied")
    if grade.total is not None and (mark := cohort.schedule.pass_mark) is not None:
        grade.result = PASSED if grade.total >= rounded(mark * rubric.out_of) else NOT_PASSED
    return grade


def _disagreement(marks: Marks) -> str:
    column, values = next(iter(marks.disputes.items()))
    ours, theirs = ("blank" if value is None else f"{value:g}" for value in values)
    return f"{column} is {theirs} in marks.csv, but {ours} in the review app: choose one there, or change the file"


def _standing(work: Work | None, record: Record, report: Report | None, errors: list[str]) -> tuple[Status, str]:
    if not work:
        return "missing", "nothing was handed in"
    if not work.file:
        return "unusable", f"no code was handed in, only {', '.join(work.others[:3])}"
    if record.unusable:
        return "unusable", record.unusable
    if record.fault or not report:
        return "incomplete", record.fault or "not graded yet"
    return ("incomplete", errors[0]) if errors else ("graded", "")


def _notes(student: Student, cohort: Cohort, record: Record, report: Report | None, marks: Marks) -> list[str]:
    notes = list(cohort.works[student.work].notes) if student.work else []
    if report and report.not_submitted:
        notes.append(f"not submitted: {', '.join(report.not_submitted)}")
    causes = {check.cause for check in report.checks if check.status == "failed"} if report else set()
    notes += [note for cause, note in (("import", IMPORT_ERROR), ("no weights", NO_WEIGHTS)) if cause in causes]
    notes += [f"older handout: {version}" for version in dict.fromkeys(older_handouts(record, cohort).values())]
    if student.lateness.past_cutoff:
        notes.append("after the cut-off")
    if not marks.is_blank and marks.zip and marks.zip != tag(record):
        notes.append("the zip has changed since it was marked")
    if student.excused and (marks.override is not None or marks.adjustment):
        notes.append("excused in the gradebook, so marks.csv does not count")
    if cohort.gradebook and not student.listed:
        notes.append("not in the gradebook")
    return notes + marks.notes


def import_errors(report: Report) -> list[str]:
    """Each error that stopped a file from being imported, with its place. One slip there can cost every point."""
    failed = [check for check in report.checks if check.cause == "import" and check.status == "failed"]
    return list(
        {check.where: f"{check.message} ({check.where})".removesuffix(" ()") for check in reversed(failed)}.values()
    )
