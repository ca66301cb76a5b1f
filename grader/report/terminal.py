"""The report in the terminal. All text goes in as Text objects, so none of it is ever read as markup."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from ..results import AssignmentResult, CheckResult, PartResult, Report

STYLES = {"passed": "green", "partial": "yellow", "failed": "red", "skipped": "dim", "error": "bold magenta"}
NAME_WIDTH = 24


@contextmanager
def progress(visible: bool) -> Iterator[Callable[[str, PartResult], None]]:
    """A spinner that names the last part to finish. It starts late, as making the data has its own bar."""
    console = Console(stderr=True)
    status = console.status("")

    def on_part(assignment: str, part: PartResult) -> None:
        if visible and console.is_terminal:
            status.update(Text(f"Graded {assignment}: {part.name}"))
            status.start()

    try:
        yield on_part
    finally:
        status.stop()


def show(report: Report, verbosity: int, is_zip: bool, console: Console | None = None) -> None:
    """Each part's points and first problem. Verbosity 1 lists every check; 2 adds tracebacks and prints."""
    console = console or Console(highlight=False)
    for assignment in report.assignments:
        console.print(Text.assemble((f"{assignment.name}: {assignment.title}  ", "bold"), _points(assignment)))
        for part in assignment.parts:
            _show_part(console, part, verbosity)
        for name in assignment.given:
            _say(console, Text(f"{name:<{NAME_WIDTH}} given, and not graded", "dim"), 2)
        for name, points in assignment.manual.items():
            _say(console, Text(f"{name:<{NAME_WIDTH}} {points:g} more points, marked by a person", "dim"), 2)
        console.print()
    notes = []
    if report.not_submitted:
        notes.append(f"Not submitted: {', '.join(report.not_submitted)}")
    if report.without_data:
        notes.append(f"Not graded, because --data holds nothing for them: {', '.join(report.without_data)}")
    missing = [name for name in ("landlock", "seccomp") if name not in report.protections]
    if is_zip and missing:
        notes.append(
            f"This zip ran without the kernel's confinement ({', '.join(missing)}). "
            "That is fine for your own work; grade other people's on Linux 5.13 or newer."
        )
    if report.incomplete:
        notes.append("INCOMPLETE: the checks marked 'error' could not be run, through no fault of the submission.")
    for note in notes:
        _say(console, Text(note), 0)
    console.print(Text.assemble(("Total  ", "bold"), _points(report)))


def _show_part(console: Console, part: PartResult, verbosity: int) -> None:
    metrics = "".join(f"  {name} {value:g}" for name, value in part.metrics.items())
    _say(console, Text.assemble(f"{part.name:<{NAME_WIDTH}} ", _points(part), metrics), 2)
    problems = [check for check in part.checks if check.status != "passed"]
    first_problem = sorted(problems, key=lambda check: check.status != "error")[:1]
    told = set()
    for check in part.checks if verbosity else first_problem:
        status = (f"{check.status:<8}", STYLES[check.status])
        _say(console, Text.assemble(status, check.title, (f"  {check.score:g}/{check.max_score:g}", "dim")), 4)
        if check.status != "skipped" or check.message not in told:
            _explain(console, check, verbosity)
        told.add(check.message)
    if not verbosity and len(problems) > 1:
        _say(console, Text(f"and {len(problems) - 1} more: -v lists them", "dim"), 12)
    if verbosity > 1 and part.prints:
        _say(console, Text("It printed:", "dim"), 4)
        _say(console, Text(part.prints.rstrip()), 12)


def _explain(console: Console, check: CheckResult, verbosity: int) -> None:
    if check.message:
        _say(console, Text.assemble(check.message, (f" ({check.where})" if check.where else "", "cyan")), 12)
    if check.hint:
        _say(console, Text(f"Likely cause: {check.hint}", "yellow"), 12)
    elif check.advice:
        _say(console, Text(f"Advice: {check.advice}"), 12)
    if verbosity > 1 and check.traceback:
        _say(console, Text(check.traceback.rstrip(), "dim"), 12)


def _say(console: Console, text: Text, indent: int) -> None:
    if console.is_terminal:
        console.print(Padding(text, (0, 0, 0, indent), expand=False))
    else:  # in a file, a message stays on its one line
        for line in text.split("\n"):
            console.print(Text(" " * indent) + line, soft_wrap=True)


def _points(item: Report | AssignmentResult | PartResult) -> Text:
    style = "green" if item.score == item.max_score else "yellow" if item.score else "red"
    return Text(f"{item.score:g}/{item.max_score:g}", f"bold {style}")
