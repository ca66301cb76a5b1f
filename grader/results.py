"""The one result that every report is made from. Scores are rounded here and nowhere else."""

from dataclasses import dataclass, field
from typing import Any, Literal

from .console import plain

FORMAT = 1
Status = Literal["passed", "partial", "failed", "skipped", "error"]


def rounded(points: float) -> float:
    """To two decimals, and a whole number where it is one."""
    points = round(float(points), 2)
    return int(points) if points.is_integer() else points


@dataclass
class CheckResult:
    name: str
    title: str
    status: Status
    share: float  # of `points`, both unrounded
    points: float
    message: str = ""
    hint: str = ""  # the cause, stated on evidence only
    where: str = ""  # the student's own file and line
    traceback: str = ""
    cause: str = ""  # why a call gave no answer: one of protocol.FAULT_KINDS, or time
    advice: str = ""  # what may help, where the cause is not known
    problem: str = ""  # the same for all checks of an assignment that lose points to one mistake
    suspect: str = ""  # with --explain: a line where a small edit makes the part pass
    look_at: str = ""  # what kind of thing that edit changes
    excerpt: str = ""  # the student's numbered lines around the suspect, or else `where`; that line starts with ">"

    def __post_init__(self) -> None:
        self.message, self.where = (plain(text).replace("\n", " ") for text in (self.message, self.where))
        self.hint, self.advice, self.traceback = plain(self.hint), plain(self.advice), plain(self.traceback, 4000)

    @property
    def score(self) -> float:
        return rounded(self.share * self.points)

    @property
    def max_score(self) -> float:
        return rounded(self.points)


@dataclass
class PartResult:
    name: str
    checks: list[CheckResult]
    metrics: dict[str, float] = field(default_factory=dict)
    prints: str = ""  # the end of what the submission printed
    uses: set[str] = field(default_factory=set, compare=False)  # the names that its probes looked up, for --watch

    def __post_init__(self) -> None:
        self.metrics = {name: round(value, 4) for name, value in self.metrics.items()}
        self.prints = plain(self.prints, 4000)

    @property
    def score(self) -> float:
        return rounded(sum(check.share * check.points for check in self.checks))

    @property
    def max_score(self) -> float:
        return rounded(sum(check.points for check in self.checks))


@dataclass
class AssignmentResult:
    name: str
    title: str
    parts: list[PartResult]
    given: list[str] = field(default_factory=list)  # parts that were handed out working, and are not graded
    manual: dict[str, float] = field(default_factory=dict)  # the points of parts that a person marks: not in the score

    @property
    def score(self) -> float:
        return rounded(sum(part.score for part in self.parts))

    @property
    def max_score(self) -> float:
        return rounded(sum(part.max_score for part in self.parts))


@dataclass
class Report:
    assignments: list[AssignmentResult]
    protections: list[str]  # those that were in force for every child
    not_submitted: list[str] = field(default_factory=list)
    without_data: list[str] = field(default_factory=list)  # submitted, but --data holds nothing for them

    @property
    def score(self) -> float:
        return rounded(sum(assignment.score for assignment in self.assignments))

    @property
    def max_score(self) -> float:
        return rounded(sum(assignment.max_score for assignment in self.assignments))

    @property
    def checks(self) -> list[CheckResult]:
        return [check for assignment in self.assignments for part in assignment.parts for check in part.checks]

    @property
    def incomplete(self) -> bool:
        """Whether a check could not be run, through the grader's or the machine's fault."""
        return any(check.status == "error" for check in self.checks)

    def to_json(self) -> dict[str, Any]:
        def scored(item: "Report | AssignmentResult | PartResult | CheckResult", **nested: Any) -> dict[str, Any]:
            return {"score": item.score, "max_score": item.max_score} | vars(item) | nested

        def part(item: PartResult) -> dict[str, Any]:
            whole = scored(item, checks=[scored(check) for check in item.checks])
            return {key: value for key, value in whole.items() if key != "uses"}

        assignments = [scored(item, parts=[part(each) for each in item.parts]) for item in self.assignments]
        return {"format": FORMAT, "incomplete": self.incomplete} | scored(self, assignments=assignments)
