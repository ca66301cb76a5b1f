"""One mistake, one message: the checks that lost points, gathered by what made them, and what to fix first."""

from dataclasses import dataclass, field

from .results import AssignmentResult, CheckResult, rounded

# By a check's `cause`. What stops everything comes first, and training comes once the code is right.
URGENCY = {"import": 0, "unwritten": 2, "no weights": 3}


@dataclass
class Problem:
    assignment: str
    parts: list[str] = field(default_factory=list)
    checks: list[CheckResult] = field(default_factory=list)
    trained: bool = False  # it is a trained model's score

    @property
    def first(self) -> CheckResult:
        """The check that shows it best."""
        return min(self.checks, key=lambda check: (not check.where, not check.hint))

    @property
    def lost(self) -> float:
        return rounded(sum((1 - check.share) * check.points for check in self.checks))

    @property
    def heading(self) -> str:
        return f"{self.assignment}: {', '.join(self.parts)}"

    @property
    def cost(self) -> str:
        points = f"{self.lost:g} point{'s' * (self.lost != 1)}" if self.lost else "no points"
        return points + f", in {len(self.checks)} checks" * (len(self.checks) > 1)

    @property
    def todo(self) -> str:
        first = self.first
        if first.status == "error":
            return "grade again, once the cause of the error is gone"
        if first.cause == "no weights" or self.trained:
            return f"train the model of {self.assignment}"
        if first.cause == "unwritten":
            return f"write {first.message.partition(' is not')[0]}, at {first.where}"
        return f"fix {self.parts[0]}, at {first.suspect or first.where}"


def problems_of(assignments: list[AssignmentResult]) -> list[Problem]:
    found: dict[str, Problem] = {}
    for assignment in assignments:
        for part in assignment.parts:
            for check in part.checks:
                if (check.status == "passed" and not check.where) or check.message == "not submitted":
                    continue
                own = check.message if check.status == "error" else f"{assignment.name}.{part.name}.{check.name}"
                problem = found.setdefault(check.problem or own, Problem(assignment.name))
                problem.parts += [part.name] * (part.name not in problem.parts)
                problem.trained = (
                    not problem.checks and not check.cause and any(map(check.message.startswith, part.metrics))
                )
                problem.checks.append(check)

    def order(problem: Problem) -> tuple[float, float]:
        urgency = URGENCY.get(problem.first.cause, 3 if problem.trained else 1)
        return -1 if problem.first.status == "error" else urgency, -problem.lost * (urgency == 1)

    return sorted(found.values(), key=order)
