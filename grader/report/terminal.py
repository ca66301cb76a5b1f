"""The report in the terminal. All text goes in as Text objects, so none of it is ever read as markup."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from ..problems import Problem, problems_of
from ..results import AssignmentResult, CheckResult, PartResult, Report, rounded

STYLES = {"passed": "green", "partial": "yellow", "failed": "red", "skipped": "dim", "error": "bold magenta"}
NAME_WIDTH = 24
SHOWN = 5  # problems, without -v


@contextmanager
def progress(visible: bool) -> Iterator[Callable[[str], None]]:
    """A spinner with the latest news. It starts late, as making the data has its own bar."""
    console = Console(stderr=True)
    status = console.status("")

    def tell(news: str) -> None:
        if visible and console.is_terminal:
            status.update(Text(news))
            status.start()

    try:
        yield tell
    finally:
        status.stop()


def show(
    report: Report,
    verbosity: int,
    is_zip: bool,
    console: Console | None = None,
    changes: Mapping[str, float] | None = None,
    notes: tuple[str, ...] = (),
) -> None:
    """What to fix, the most urgent first, and then the points. `changes` are since the last run, by "assignment.part".

    Verbosity 1 lists every problem and check; 2 adds tracebacks and prints.
    """
    console, problems = console or Console(highlight=False), problems_of(report.assignments)
    unwritten = [problem for problem in problems if problem.first.cause == "unwritten"]
    faults = [problem for problem in problems if problem.first.cause != "unwritten"]
    begins_with_stubs = bool(unwritten) and problems[0] is unwritten[0]  # writing them comes before training
    _show_unwritten(console, unwritten if begins_with_stubs else [])
    for number, problem in enumerate(faults if verbosity else faults[:SHOWN], 1):
        _show_problem(console, number, problem, verbosity)
    if not verbosity and len(faults) > SHOWN:
        _say(console, Text(f"and {len(faults) - SHOWN} more: -v lists them\n", "dim"), 0)
    _show_unwritten(console, [] if begins_with_stubs else unwritten)
    numbers = {id(check): number for number, problem in enumerate(faults, 1) for check in problem.checks}
    for assignment in report.assignments:
        console.print(Text.assemble((f"{assignment.name}: {assignment.title}  ", "bold"), _points(assignment)))
        for part in assignment.parts:
            _show_part(console, part, verbosity, numbers, (changes or {}).get(f"{assignment.name}.{part.name}", 0))
        for name in assignment.given:
            _say(console, Text(f"{name:<{NAME_WIDTH}} given, and not graded", "dim"), 2)
        for name, points in assignment.manual.items():
            _say(console, Text(f"{name:<{NAME_WIDTH}} {points:g} more points, marked by a person", "dim"), 2)
        console.print()
    for note in (*notes, *_notes(report, is_zip)):
        _say(console, Text(note), 0)
    if costly := [problem for problem in problems if problem.lost]:
        _say(console, Text.assemble(("Next: ", "bold"), costly[0].todo), 0)
    console.print(Text.assemble(("Total  ", "bold"), _points(report)))


def describe(check: CheckResult) -> list[Text]:
    """What a check that did not pass has to say, a line each."""
    lines = [Text(check.message)]
    if check.hint:
        lines.append(Text(f"Likely cause: {check.hint}", "yellow"))
    elif check.advice:
        lines.append(Text(f"Advice: {check.advice}"))
    if check.suspect:
        lines.append(
            Text(f"Suspect: {check.suspect}. A small change there passes the checks: look at {check.look_at}.", "bold")
        )
    return lines


def _notes(report: Report, is_zip: bool) -> Iterator[str]:
    if report.not_submitted:
        yield f"Not submitted: {', '.join(report.not_submitted)}"
    if report.without_data:
        yield f"Not graded, because --data holds nothing for them: {', '.join(report.without_data)}"
    missing = [name for name in ("landlock", "seccomp") if name not in report.protections]
    if is_zip and missing:
        yield (
            f"This zip ran without the kernel's confinement ({', '.join(missing)}). "
            "That is fine for your own work; grade other people's on Linux 5.13 or newer."
        )
    if report.incomplete:
        yield "INCOMPLETE: the checks marked 'error' could not be run, through no fault of the submission."


def _show_unwritten(console: Console, unwritten: list[Problem]) -> None:
    for problem in unwritten:
        _say(console, Text.assemble(problem.first.message, (f"  {problem.first.where}", "cyan")), 0)
    if unwritten:
        console.print()


def _show_problem(console: Console, number: int, problem: Problem, verbosity: int) -> None:
    check = problem.first
    heading = (f"{number}. {problem.heading}", f"bold {STYLES[check.status]}")
    _say(
        console,
        Text.assemble(
            heading,
            f"  {'error' if check.status == 'error' else 'costs ' + problem.cost}",
            (f"  {check.where}", "cyan"),
        ),
        0,
    )
    _say(console, Text(f"Check: {check.title}", "dim"), 3)
    for line in describe(check):
        _say(console, line, 3)
    if check.excerpt and (check.cause or check.suspect):  # else the place is only a function's first line
        _say(console, Text("\n".join(line for line in check.excerpt.split("\n") if line.startswith(">")), "cyan"), 3)
    if verbosity > 1 and check.traceback:
        _say(console, Text(check.traceback.rstrip(), "dim"), 3)
    console.print()


def _show_part(console: Console, part: PartResult, verbosity: int, numbers: dict[int, int], change: float) -> None:
    metrics = "".join(f"  {name} {value:g}" for name, value in part.metrics.items())
    since = (f"  {rounded(change):+g} since the last run" * bool(rounded(change)), "green" if change > 0 else "red")
    _say(console, Text.assemble(f"{part.name:<{NAME_WIDTH}} ", _points(part), metrics, since), 2)
    for check in part.checks if verbosity else ():
        status = (f"{check.status:<8}", STYLES[check.status])
        see = f"  see {numbers[id(check)]}" if id(check) in numbers else ""
        _say(console, Text.assemble(status, check.title, (f"  {check.score:g}/{check.max_score:g}{see}", "dim")), 4)
        if check.status == "passed" and check.message and not see:
            _say(console, Text(check.message), 12)
    if verbosity > 1 and part.prints:
        _say(console, Text("It printed:", "dim"), 4)
        _say(console, Text(part.prints.rstrip()), 12)


def _say(console: Console, text: Text, indent: int) -> None:
    if console.is_terminal:
        console.print(Padding(text, (0, 0, 0, indent), expand=False))
    else:  # in a file, a message stays on its one line
        for line in text.split("\n", allow_blank=True):
            console.print(Text(" " * indent) + line, soft_wrap=True)


def _points(item: Report | AssignmentResult | PartResult) -> Text:
    style = "green" if item.score == item.max_score else "yellow" if item.score else "red"
    return Text(f"{item.score:g}/{item.max_score:g}", f"bold {style}")
