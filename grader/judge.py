"""Grades one submission: opens it, finds the data, and runs each part against its own child."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from seqlab.data import DataError

from . import assignments
from .checking import Assignment
from .course import Course, read_course
from .datasets.folders import is_built_in, locate
from .part_run import PartRun
from .results import AssignmentResult, PartResult, Report
from .sandbox.launcher import Launcher
from .selection import select
from .settings import Settings
from .submission import SubmissionError, layout, open_submission
from .working_folder import PACKAGE, VARIANT, lay_out


def grade(
    path: Path,
    launcher: Launcher,
    settings: Settings,
    on_part: Callable[[str, PartResult], None] | None = None,
    course: Course | None = None,
    tell: Callable[[str], None] = lambda news: None,
    on_explained: Callable[[PartRun, PartResult], None] = lambda run, result: None,
) -> Report:
    """Grade the folder or zip at `path`. Raises SubmissionError or DataError if nothing can be graded.

    `on_part` is called with the assignment's name and each part's result, from any thread, as they finish.
    Without a `course`, the one in course.toml holds. With `settings.explain`, `tell` hears how the search is going,
    and `on_explained` gets each part afterwards.
    """
    if not (is_built_in(settings.data) or settings.data.is_dir()):
        raise DataError(f"there is no data folder {settings.data}")
    course = course or read_course()
    known = sorted(map(assignments.rubric, assignments.available()), key=lambda each: each.order)
    wanted = [each for each in known if each.name in settings.assignments or not settings.assignments]
    with tempfile.TemporaryDirectory(prefix="seqlab-", ignore_cleanup_errors=True) as temporary:
        workspace = Path(temporary).resolve()
        open_submission(path, [marker for each in known for marker in each.files], workspace / PACKAGE)
        if path.resolve().name == VARIANT and (base := path.resolve().with_name(PACKAGE)).is_dir():
            (workspace / PACKAGE).rename(workspace / VARIANT)
            open_submission(base, [marker for each in known for marker in each.files], workspace / PACKAGE)
        absent = [each for each in wanted if not is_submitted(each, workspace / PACKAGE)]
        if absent == wanted:
            raise SubmissionError(f"{path} does not hold {' or '.join(each.name for each in wanted)}")
        # An assignment that was asked for by name counts, even when it is missing.
        graded = [
            course.apply(assignments.load(each.name)) for each in wanted if settings.assignments or each not in absent
        ]
        checks = {part: select(each, part, settings, workspace) for each in graded for part in each.parts}
        graded = [each for each in graded if any(checks[part] for part in each.parts)]
        if not graded and settings.file and not settings.keyword:
            raise SubmissionError(
                f"no part is written in {settings.file}: give the homework folder, or a file with stubs"
            )
        if not graded:
            raise SubmissionError(
                f"no part or check has {settings.keyword!r} in its name or title, and no stub has that name"
            )
        data = {each: locate(each, settings.data) for each in graded}
        elsewhere = not (settings.assignments or is_built_in(settings.data))
        without_data = [each for each in graded if elsewhere and data[each].problem]
        if without_data == graded:
            raise DataError(f"{settings.data} holds no data for {' or '.join(each.name for each in graded)}")
        graded = [each for each in graded if each not in without_data]
        packages = {package for each in known for package in each.data_packages}
        unreadable = [path, path.resolve().parent, settings.data, *settings.unreadable]
        runs = []
        for each in graded:
            working = lay_out(workspace, each, data[each], settings, packages, unreadable)
            penalty, there = course.of(each.name).forbidden_import_penalty, is_submitted(each, workspace / PACKAGE)
            parts = [part for part in each.parts if checks[part]]
            runs += [PartRun(each, part, checks[part], working, data[each], launcher, there, penalty) for part in parts]
        results = _run_all(runs, launcher, settings, on_part)
        if settings.explain:
            _explain({run: results[run] for run in runs}, settings, tell, on_explained)
    in_force = [protections for run in runs for protections in run.protections]
    return Report(
        [
            AssignmentResult(
                each.name,
                each.title,
                [results[run] for run in runs if run.assignment is each],
                given=list(course.of(each.name).given),
                manual=course.of(each.name).manual,
            )
            for each in graded
        ],
        protections=[name for name in (in_force or [[]])[0] if all(name in protections for protections in in_force)],
        not_submitted=[each.name for each in absent],
        without_data=[each.name for each in without_data],
    )


def _explain(
    results: dict[PartRun, PartResult],
    settings: Settings,
    tell: Callable[[str], None],
    on_explained: Callable[[PartRun, PartResult], None],
) -> None:
    from .explain.search import find_suspect

    explained: set[str] = set()
    for run, result in results.items():
        problems = {check.problem for check in result.checks if check.problem}
        if not (problems <= explained or settings.debug):
            find_suspect(run, result, settings.cores, tell)
        explained |= problems if any(check.suspect for check in result.checks) else set()
        on_explained(run, result)


def is_submitted(assignment: Assignment, package: Path) -> bool:
    return () in layout.holds((path.relative_to(package).parts for path in package.rglob("*.py")), assignment.files)


def _run_all(
    runs: list[PartRun], launcher: Launcher, settings: Settings, on_part: Callable[[str, PartResult], None] | None
) -> dict[PartRun, PartResult]:
    def finish(run: PartRun) -> PartResult:
        result = run.run()
        if on_part:
            on_part(run.assignment.name, result)
        return result

    queue = sorted(runs, key=lambda run: -run.part.limits.cpu_seconds)  # the longest first
    with ThreadPoolExecutor(1 if settings.debug else settings.cores) as pool:
        try:
            futures = {run: pool.submit(finish, run) for run in queue}
            while wait(futures.values(), timeout=0.2).not_done:  # on Windows, Ctrl-C can't interrupt an endless wait
                continue
            return {run: future.result() for run, future in futures.items()}
        except KeyboardInterrupt:
            pool.shutdown(wait=False, cancel_futures=True)
            launcher.close()  # every thread is waiting for a child
            raise
