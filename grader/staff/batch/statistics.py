"""The class as a whole, gathered one student at a time so that no more than one report is in memory."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...results import CheckResult, PartResult, Report
from .cohort import Cohort
from .grades import Grade, import_errors, older_handouts
from .grading import FAR_BELOW
from .store import Record

BINS = 10
LEADERS = 10
CAUSES = {
    "exception": "It raised an exception.",
    "unwritten": "Not written yet.",
    "unusable": "The code or the weights could not be loaded.",
    "import": "An error at import.",
    "no weights": "There are no trained weights.",
    "rule": "It broke one of the grader's rules.",
    "limit": "It crashed, or hit the limit on memory or output.",
    "time": "It hit the time limit.",
    "endless": "A loop never ends.",
    "runaway": "It went on for far longer than the job needs.",
}


@dataclass(frozen=True)
class Gap:
    """A part that scores far lower on the hidden data than on the validation data."""

    grade: Grade
    part: str
    out_of: float
    hidden: float
    validation: float
    metrics: dict[str, tuple[float | None, float]]  # on the hidden data, and on the validation data


class Statistics:
    def __init__(self, cohort: Cohort) -> None:
        self._cohort = cohort
        self.titles: dict[str, str] = {}  # by assignment.part.check
        self.outcomes: dict[str, Counter[str]] = defaultdict(Counter)
        self.causes: dict[tuple[str, str], list[Grade]] = defaultdict(list)  # by part and cause
        self.import_errors: list[tuple[Grade, list[str]]] = []
        self.older: list[tuple[Grade, dict[str, str], list[str]]] = []  # their handouts, and the parts that gained
        self.gaps: list[Gap] = []
        self._metrics: dict[tuple[str, str], list[tuple[float, Grade]]] = defaultdict(list)

    def add(self, grade: Grade, report: Report, record: Record) -> None:
        if errors := import_errors(report):
            self.import_errors.append((grade, errors))
        if older := older_handouts(record, self._cohort):
            self.older.append((grade, older, [part for each in record.graded.values() for part in each.corrected]))
        for assignment in report.assignments:
            graded = record.graded[assignment.name]
            for part in assignment.parts if graded.submitted else ():
                label = f"{assignment.name}.{part.name}"
                for check in part.checks:
                    self.titles[f"{label}.{check.name}"] = check.title
                    self.outcomes[f"{label}.{check.name}"][check.status] += 1
                for cause in set(map(cause_of, part.checks)) - {""}:
                    self.causes[label, cause].append(grade)
                for metric, value in part.metrics.items():
                    self._metrics[label, metric].append((value, grade))
                if self._cohort.with_validation and (other := graded.validation.get(part.name)):
                    self._compare(grade, label, part, other["score"], other["metrics"])

    def _compare(self, grade: Grade, label: str, part: PartResult, score: float, metrics: dict[str, float]) -> None:
        if part.max_score and score - part.score >= FAR_BELOW * part.max_score:
            both = {name: (part.metrics.get(name), value) for name, value in metrics.items()}
            self.gaps.append(Gap(grade, label, part.max_score, part.score, score, both))

    def commonest_causes(self) -> list[tuple[tuple[str, str], list[Grade]]]:
        return sorted(self.causes.items(), key=lambda item: (-len(item[1]), item[0]))

    def leaderboards(self) -> Iterator[tuple[str, bool, list[tuple[float, Grade]]]]:
        """For each graded metric, whether higher is better, and the best few."""
        for part, metrics in self._cohort.rubric.metrics.items():
            for metric, higher_is_better in metrics.items():
                if best := sorted(self._metrics[part, metric], key=lambda each: each[0], reverse=higher_is_better):
                    yield f"{part.partition('.')[0]}: {metric}", higher_is_better, best[:LEADERS]


def cause_of(check: CheckResult) -> str:
    """Messages quote each student's own numbers, so it is the hints that are counted. Advice is no cause."""
    if check.status == "failed" or (check.status == "partial" and check.hint):
        return check.hint or CAUSES.get(check.cause) or f"Failed: {check.title}"
    return CAUSES[check.cause] if check.cause == "unwritten" else ""


def figures(grades: Sequence[Grade], out_of: float) -> dict[str, Any]:
    """For the template that shows the class's scores."""
    totals = [grade.total for grade in grades if grade.total is not None]
    return {
        "out_of": out_of,
        "counts": Counter(grade.status for grade in grades),
        "mean": round(statistics.fmean(totals), 1) if totals else None,
        "median": round(statistics.median(totals), 1) if totals else None,
        "histogram": histogram(totals, out_of),
    }


def histogram(totals: list[float], out_of: float) -> list[tuple[float, int]]:
    """Each bin's lowest total, and its students. The last bin includes full marks."""
    counts = Counter(min(BINS - 1, int(round(BINS * total / out_of, 9))) for total in totals)
    return [(out_of * place / BINS, counts[place]) for place in range(BINS)]
