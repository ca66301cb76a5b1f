"""A student's grade: the grader's points and a person's, less the late deduction, unless it is overridden."""

from dataclasses import dataclass, field, replace
from typing import Literal

from ...checking import Assignment
from ...course import Course
from ...results import Report, rounded
from ..gradebook.late import Lateness
from ..gradebook.marks import Marks
from ..platforms import Submission
from .store import Record

Status = Literal["graded", "incomplete", "unusable", "missing", "excused"]
UNMARKED = "not marked yet"


@dataclass(frozen=True)
class Rubric:
    """What the class is graded on. Parts are named assignment.part."""

    assignments: list[Assignment]
    course: Course

    @property
    def automatic(self) -> dict[str, float]:
        return {f"{each.name}.{part.name}": part.points for each in self.assignments for part in each.parts}

    @property
    def manual(self) -> dict[str, float]:
        terms = {each.name: self.course.of(each.name) for each in self.assignments}
        return {f"{name}.{part}": points for name in terms for part, points in terms[name].manual.items()}

    @property
    def out_of(self) -> float:
        return rounded(sum(self.automatic.values()) + sum(self.manual.values()))


@dataclass
class Grade:
    """Only a grade that is final has a total, so nothing else can reach a gradebook."""

    id: str
    name: str
    key: str  # names the student's files
    status: Status
    total: float | None = None
    parts: dict[str, float] = field(default_factory=dict)
    late: str = ""  # days; or "flagged" or "unknown" without a time
    deduction: float = 0
    override: str = ""  # the reason
    problem: str = ""  # why there is no total
    notes: list[str] = field(default_factory=list)  # for staff
    file: str = ""

    @property
    def label(self) -> str:
        return label(self.name, self.id)

    @property
    def needs_attention(self) -> bool:
        """Whether it lacks more than its marks. Those who lack only that are many, and would bury the rest."""
        return bool(self.problem) and not self.problem.startswith(UNMARKED)

    @property
    def remarks(self) -> str:
        override = self.override and f"override: {self.override}"
        return "; ".join(filter(None, [self.problem, override, *self.notes]))


def label(name: str, student: str) -> str:
    return f"{name} ({student})" if name else student


def tag(record: Record) -> str:
    """Short for the zip's hash, and not a number to a spreadsheet."""
    return record.sha256 and f"#{record.sha256[:8]}"


def report_of(record: Record, rubric: Rubric) -> Report | None:
    graded = [record.graded[each.name] for each in rubric.assignments if each.name in record.graded]
    if record.unusable or len(graded) < len(rubric.assignments):
        return None
    return Report(
        [replace(each.result, manual=rubric.course.of(each.result.name).manual) for each in graded],
        [name for name in graded[0].protections if all(name in each.protections for each in graded if each.submitted)],
        not_submitted=[each.result.name for each in graded if not each.submitted],
    )


def settle(
    submission: Submission, key: str, record: Record, rubric: Rubric, marks: Marks, lateness: Lateness, excused: bool
) -> Grade:
    report = report_of(record, rubric)
    status, problem = _standing(
        submission, record, report, [part for part in rubric.manual if part not in marks.points]
    )
    grade = Grade(submission.id, submission.name, key, status, problem=problem)
    if submission.zip:
        grade.file, grade.late = submission.zip.name, lateness.label
    for assignment in report.assignments if report else ():
        whole = (part for part in assignment.parts if all(check.status != "error" for check in part.checks))
        grade.parts |= {f"{assignment.name}.{part.name}": part.score for part in whole}
    grade.parts |= {part: rounded(points) for part, points in marks.points.items()}
    if report and report.not_submitted:
        grade.notes.append(f"not submitted: {', '.join(report.not_submitted)}")
    if submission.earlier:
        grade.notes.append(f"the latest of {len(submission.earlier) + 1} zips counts")
    if not marks.is_blank and marks.zip and marks.zip != tag(record):
        grade.notes.append("the zip has changed since its row in marks.csv was filled in")
    if excused:
        grade.status, grade.problem = "excused", ""
    elif marks.override is not None:
        grade.status, grade.problem, grade.total, grade.override = "graded", "", rounded(marks.override), marks.reason
    elif status == "graded":
        earned = sum(grade.parts.values())
        grade.deduction = rounded(earned * lateness.share)
        grade.total = rounded(earned - grade.deduction)
    return grade


def _standing(submission: Submission, record: Record, report: Report | None, unmarked: list[str]) -> tuple[Status, str]:
    if not submission.zip:
        names = ", ".join(file.basename for file in submission.others[:3])
        return ("unusable", f"no zip was handed in, only {names}") if names else ("missing", "nothing was handed in")
    if record.unusable:
        return "unusable", record.unusable
    if record.fault or not report:
        return "incomplete", record.fault or "not graded yet"
    if error := next((check for check in report.checks if check.status == "error"), None):
        return "incomplete", f'"{error.title}" could not be run: {error.message}'
    return ("incomplete", f"{UNMARKED}: {', '.join(unmarked)}") if unmarked else ("graded", "")
