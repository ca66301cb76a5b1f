"""The class as a whole, gathered one student at a time so that no more than one report is in memory."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ...results import CheckResult, PartResult, Report
from .grades import Grade, Rubric
from .grading import FAR_BELOW
from .store import Record

BINS = 10
LEADERS = 10
CAUSES = {
    "exception": "It raised an exception.",
    "unwritten": "Not written yet.",
    "unusable": "The code or the weights could not be loaded.",
    "rule": "It broke one of the grader's rules.",
    "limit": "It crashed, or met the limit on memory or output.",
    "time": "It met the time limit.",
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
    def __init__(self, rubric: Rubric) -> None:
        self._rubric = rubric
        self.titles: dict[str, str] = {}  # by assignment.part.check
        self.outcomes: dict[str, Counter[str]] = defaultdict(Counter)
        self.causes: Counter[tuple[str, str]] = Counter()  # students, by part and cause
        self.gaps: list[Gap] = []
        self._metrics: dict[tuple[str, str], list[tuple[float, Grade]]] = defaultdict(list)

    def add(self, grade: Grade, report: Report, record: Record, with_validation: bool) -> None:
        for assignment in report.assignments:
            graded = record.graded[assignment.name]
            for part in assignment.parts if graded.submitted else ():
                label = f"{assignment.name}.{part.name}"
                for check in part.checks:
                    self.titles[f"{label}.{check.name}"] = check.title
                    self.outcomes[f"{label}.{check.name}"][check.status] += 1
                self.causes.update({(label, cause) for check in part.checks if (cause := _cause(check))})
                for metric, value in part.metrics.items():
                    self._metrics[label, metric].append((value, grade))
                if with_validation and (other := graded.validation.get(part.name)):
                    self._compare(grade, label, part, other["score"], other["metrics"])

    def _compare(self, grade: Grade, label: str, part: PartResult, score: float, metrics: dict[str, float]) -> None:
        if part.max_score and score - part.score >= FAR_BELOW * part.max_score:
            both = {name: (part.metrics.get(name), value) for name, value in metrics.items()}
            self.gaps.append(Gap(grade, label, part.max_score, part.score, score, both))

    def commonest_causes(self, count: int = 15) -> list[tuple[tuple[str, str], int]]:
        return sorted(self.causes.items(), key=lambda item: (-item[1], item[0]))[:count]

    def leaderboards(self) -> Iterator[tuple[str, list[tuple[float, Grade]]]]:
        """For each graded metric, the best few."""
        for assignment in self._rubric.assignments:
            for part in assignment.parts:
                for metric, ramp in part.targets.items():
                    entries = self._metrics[f"{assignment.name}.{part.name}", metric]
                    best = sorted(entries, key=lambda entry: entry[0], reverse=ramp.full > ramp.zero)[:LEADERS]
                    if best:
                        yield f"{assignment.name}: {metric}", best


def _cause(check: CheckResult) -> str:
    """Messages quote each student's own numbers, so it is the hints that can be counted."""
    if check.status == "failed":
        return check.hint or CAUSES.get(check.cause) or f"Failed: {check.title}"
    return CAUSES[check.cause] if check.cause == "unwritten" else ""


def histogram(totals: list[float], out_of: float) -> list[tuple[float, int]]:
    """Each bin's lowest total, and its students. The last bin includes full marks."""
    counts = Counter(min(BINS - 1, int(round(BINS * total / out_of, 9))) for total in totals)
    return [(out_of * place / BINS, counts[place]) for place in range(BINS)]
