"""A report as Gradescope's results.json. Every format is plain text, since messages hold students' own words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...checking import Assignment
from ...results import CheckResult, PartResult, rounded

NOT_FINAL = "INCOMPLETE: this score is not final, through no fault of yours. Submit again, or tell the staff."
STOPPED = "not run: grading was stopped before it got here"

Finished = Mapping[tuple[str, str], PartResult]  # by the names of the assignment and the part


def without_tests(output: str, incomplete: bool) -> dict[str, Any]:
    return {
        "score": 0,
        "output": f"{NOT_FINAL}\n{output}" if incomplete else output,
        "output_format": "text",
        "test_output_format": "text",
        "visibility": "visible",
        "stdout_visibility": "hidden",
        "extra_data": {"incomplete": incomplete},
        "tests": [],
    }


def results(graded: Sequence[Assignment], finished: Finished, visibility: str = "visible") -> dict[str, Any]:
    """`visibility` is that of the parts that score a trained model on the data."""
    tests: list[dict[str, Any]] = []
    for assignment in graded:
        for part in assignment.parts:
            label, number = f"{assignment.name}, {part.name}", len({test["number"].split(".")[0] for test in tests}) + 1
            shown = {"visibility": visibility if part.targets else "visible", "tags": [assignment.name, part.name]}
            if result := finished.get((assignment.name, part.name)):
                for place, check in enumerate(result.checks, 1):
                    tests.append(_test(label, check) | shown | {"number": f"{number}.{place}"})
            else:
                waiting = CheckResult(part.name, "every check", "error", 0, part.points, STOPPED)
                tests.append(_test(label, waiting) | shown | {"number": str(number)})
    unfinished = sum(len(assignment.parts) for assignment in graded) - len(finished)
    errors = any(check.status == "error" for part in finished.values() for check in part.checks)
    output = (
        f"Grading was stopped with {unfinished} of its parts to go. Is there an endless loop?" if unfinished else ""
    )
    return without_tests(output, bool(unfinished) or errors) | {
        "score": rounded(sum(part.score for part in finished.values())),
        "tests": tests,
        "leaderboard": list(_leaderboard(graded, finished)),
    }


def _test(label: str, check: CheckResult) -> dict[str, Any]:
    message = f"{check.message} ({check.where})" if check.where else check.message
    status = f"{check.status}: " if check.status in ("skipped", "error") else ""
    causes = check.hint and f"Likely cause: {check.hint}", check.advice and f"Advice: {check.advice}"
    lines = [status + message, *causes, check.traceback]
    return {
        "name": f"{label}: {check.title}",
        "score": check.score,
        "max_score": check.max_score,
        "status": "passed" if check.status == "passed" else "failed",
        "output": "\n".join(filter(None, lines)),
        "output_format": "text",
    }


def _leaderboard(graded: Sequence[Assignment], finished: Finished) -> Iterator[dict[str, Any]]:
    for assignment in graded:
        for part in assignment.parts:
            result = finished.get((assignment.name, part.name))
            for metric, ramp in part.targets.items():
                if result and metric in result.metrics:
                    order = "desc" if ramp.full > ramp.zero else "asc"
                    yield {"name": f"{assignment.name} {metric}", "value": result.metrics[metric], "order": order}
