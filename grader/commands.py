"""What `python -m grader` does once torch is on its way: grade once, or on every save."""

import time
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.text import Text

from seqlab.data import DataError

from .console import plain
from .course import read_course
from .files import write_json, write_whole
from .judge import grade
from .part_run import PartRun
from .report.history import changes_since_last_run
from .report.terminal import progress, show
from .results import PartResult, Report
from .sandbox.launcher import Launcher
from .selection import split_path
from .settings import Settings
from .submission import SubmissionError

BELOW_THE_MARK, INCOMPLETE = 1, 3


def grade_once(args: Namespace, launcher: Launcher) -> int:
    package, settings = _subject(args)
    report = _present(args, package, settings, partial(grade, package, launcher, settings))
    assert report
    return INCOMPLETE if report.incomplete else BELOW_THE_MARK if report.score < args.fail_under else 0


def watch(args: Namespace, launcher: Launcher) -> int:
    from .watch import Watcher, saves

    package, settings = _subject(args)
    if not package.is_dir():
        raise SubmissionError(f"there is no folder at {package}")
    watcher, console = Watcher(package, launcher, settings), Console(highlight=False)
    for _ in saves(package):
        try:
            if not _present(args, package, settings, watcher.grade, console):
                continue
        except (SubmissionError, DataError, OSError) as error:  # such as a file that an editor was just replacing
            console.print(Text(f"error: {plain(str(error))}"))
        console.print(
            Text(f"\nGraded at {time.strftime('%H:%M:%S')}. Save a file to grade again; Ctrl-C stops.", "dim")
        )
    return 0


def _subject(args: Namespace) -> tuple[Path, Settings]:
    package, file = split_path(args.path)
    return package, Settings(
        tuple(args.assignments), args.keyword, args.data, args.debug, explain=args.explain, file=file
    )


def _present(
    args: Namespace,
    package: Path,
    settings: Settings,
    grader: Callable[..., Report | None],
    screen: Console | None = None,
) -> Report | None:
    """Grade, with progress, and write and show the report. A `screen` is cleared first."""
    course, notes = read_course(), []
    if course.terms:
        notes.append(f"Settings: {course.source}")
    with progress(visible=not args.debug) as tell:

        def on_part(assignment: str, part: PartResult) -> None:
            tell(f"Graded {assignment}: {part.name} {part.score:g}/{part.max_score:g}")

        def on_explained(run: PartRun, result: PartResult) -> None:
            notes.extend(_explanations(run, result, package, settings))

        report = grader(on_part=on_part, course=course, tell=tell, on_explained=on_explained)
    if report is None:
        return None
    if args.json:
        write_json(args.json, report.to_json())
    if args.html:
        from .report.html import page

        write_whole(args.html, page(report, package.resolve().name))
    if screen:
        screen.clear()
    changes = changes_since_last_run(report, package, settings.data) if package.is_dir() else {}
    show(report, args.verbosity, package.is_file(), screen, changes, tuple(notes))
    return report


def _explanations(run: PartRun, result: PartResult, package: Path, settings: Settings) -> list[str]:
    from .explain.script import write_script

    failed = {check.name: check for check in result.checks if check.status in ("failed", "partial")}
    checks = [check for check in run.seconds if check.name in failed and failed[check.name].cause != "import"]
    notes = []
    if checks and not any(check.suspect for check in result.checks) and not settings.debug:
        notes.append(f"No single small edit was found that fixes {run.part.name}.")
    # A script runs outside the sandbox, so it is for one's own folder, and never for a zip.
    for check in {failed[check.name].problem: check for check in checks[::-1]}.values() if package.is_dir() else ():
        if path := write_script(run, check, failed[check.name], package, settings):
            notes.append(f"To run a failing call of {run.part.name} by itself: python {path}")
    return notes
