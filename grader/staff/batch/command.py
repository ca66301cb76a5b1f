"""Grade a class: from a folder of zips, or a platform's download, to grades, feedback and the gradebook."""

import functools
import socket
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from ... import assignments
from ...console import plain
from ...course import read_course
from ...files import write_whole
from ...report.html import page
from ...report.terminal import show
from ...settings import Settings
from .. import StaffError, versions
from ..gradebook.canvas import read_gradebook
from ..gradebook.marks import MarksFile
from ..handout.code import HOMEWORK
from ..platforms import File, open_files, sort_files
from . import options
from .grades import Rubric, label, report_of
from .grading import ClassGrading
from .options import add_arguments
from .originals import starter_and_reference
from .pools import LocalPool, Pool, run_jobs
from .publishing import Cohort, Published, publish
from .roster import enrol
from .store import Store, open_store, slug
from .worker import Job, Plan

__all__ = ["add_arguments", "run"]

INCOMPLETE = 3
LISTED = 20  # lines of each kind in the terminal


def run(args: Namespace) -> int:
    options.check(args)
    with ExitStack() as stack:
        cohort = _read_cohort(args, stack.enter_context(open_files(args.download, skip=args.out)))
        zips = {key: each.zip for key, each in cohort.roster.students.items() if each.zip}
        afresh = [cohort.roster.key_of(student, "--regrade") for student in args.regrade]
        earlier = _earlier_zips(args.earlier, cohort, stack)
        store = stack.enter_context(open_store(args.out))
        history = options.continued(args, cohort.rubric.assignments, store.recall("history"))
        plan = _plan(args, cohort, store)
        pool = functools.cache(lambda: stack.enter_context(closing(_open_pool(args, plan))))
        if args.student:
            return _show_in_full(cohort.roster.key_of(args.student, "--student"), cohort, store, pool)
        names = ", ".join(plan.settings.assignments)
        print(f"{len(zips):,} zips ({cohort.download.platform}), for {names}", file=sys.stderr)
        grading = ClassGrading(plan, store, pool)
        count = grading.grade(zips, afresh)
        grading.read(earlier)
        published = publish(cohort, plan, store)
        store.keep("history", history)
    _sum_up(published, count, args.out)
    return INCOMPLETE if any(grade.status == "incomplete" for grade in published.grades) else 0


def _read_cohort(args: Namespace, files: list[File]) -> Cohort:
    """Every input is read before any zip is graded, so a slip in one costs no time."""
    download = sort_files(files, args.platform)
    zips = [each.zip for each in download.submissions if each.zip]
    if not zips:
        raise StaffError(f"{args.download} holds no student's zip; to grade one submission, use python -m grader")
    course = read_course(args.settings)
    gradebook = read_gradebook(args.gradebook, args.column) if args.gradebook else None
    roster = enrol(download, gradebook)
    names = options.class_assignments(args.names, args.data, zips)
    rubric = Rubric([course.apply(assignments.load(name)) for name in names], course)
    if not rubric.out_of:
        raise StaffError("the course's settings leave no points to earn")
    marks = MarksFile(args.out / "marks.csv", rubric.manual, rubric.out_of)
    marks.read(roster.ids)
    return Cohort(download, roster, rubric, gradebook, options.late_policy(args, roster.ids), marks)


def _earlier_zips(paths: list[Path], cohort: Cohort, stack: ExitStack) -> dict[str, File]:
    zips = {}
    for path in paths:
        found = [each for each in sort_files(stack.enter_context(open_files(path))).submissions if each.zip]
        if not found:
            raise StaffError(f"--earlier {path} holds no student's zip")
        for each in found:
            assert each.zip
            key = f"earlier/{slug(f'{path.resolve()} {each.id}')}"
            zips[key], cohort.earlier[key] = each.zip, plain(f"{path.resolve().name}: {label(each.name, each.id)}")
    return zips


def _plan(args: Namespace, cohort: Cohort, store: Store) -> Plan:
    course, graded = cohort.rubric.course, cohort.rubric.assignments
    names = tuple(each.name for each in graded)
    settings = Settings(
        names,
        data=args.data.resolve(),
        cores=1,
        time_factor=args.time_factor,
        user=args.user,
        unreadable=tuple(path.resolve() for path in (args.data, args.download, args.out, HOMEWORK, *args.earlier)),
        waived=options.waivers(args.waive, graded),
    )
    current = versions.of_assignments(names, course, args.data, args.time_factor)
    validation = options.validation_data(args.validation, args.data, graded)
    starter = starter_and_reference(names, course, store)
    return Plan(settings, course, starter, current, validation and validation.resolve(), args.unconfined)


def _open_pool(args: Namespace, plan: Plan) -> Pool:
    if not args.scheduler:
        return LocalPool(plan, args.jobs)
    try:
        from .cluster import ClusterPool
    except ModuleNotFoundError:
        raise StaffError('--scheduler needs Dask: pip install -e ".[cluster]"') from None
    return ClusterPool(plan, args.scheduler, versions.of_values(socket.gethostname(), str(args.out.resolve())))


def _show_in_full(key: str, cohort: Cohort, store: Store, pool: Callable[[], Pool]) -> int:
    submission, record = cohort.roster.students[key], store.record(key)
    assert submission.zip
    names = tuple(each.name for each in cohort.rubric.assignments)
    job = Job(submission.zip.basename, submission.zip.read(), names, reveal=True)
    [(_, outcome)] = run_jobs(pool(), [(key, job)])
    if not outcome.report:
        raise StaffError(outcome.unusable or outcome.fault)
    show(outcome.report, verbosity=2, is_zip=True)
    path = store.folder / "detail" / f"{key}.html"
    write_whole(path, page(outcome.report, f"For staff only: {submission.name or submission.id}"))
    print(f"This may quote the hidden data, so keep it from students. It is in {path} too.")
    if (recorded := report_of(record, cohort.rubric)) and recorded.score != outcome.report.score:
        print(f"The score on record is {recorded.score:g}. To replace it, run with --regrade {plain(submission.id)}.")
    return INCOMPLETE if outcome.report.incomplete else 0


def _sum_up(published: Published, count: int, out: Path) -> None:
    statuses = Counter(grade.status for grade in published.grades)
    print(f"{len(published.grades):,} students: {', '.join(f'{n:,} {status}' for status, n in statuses.most_common())}")
    print(f"Zips that this run had to grade: {count:,}")
    for status in ("incomplete", "unusable", "missing"):
        lines = [f"{g.label}: {g.problem}" for g in published.grades if g.status == status and g.needs_attention]
        _list(f"{status.capitalize()}, with no grade", lines, "grades.csv")
    changes = [
        f"{label(c.name, c.id)}: {c.before or 'none'} to {c.after or 'none'} ({c.why})" for c in published.changes
    ]
    _list("Changed since the last run", changes, "changes.csv")
    _list("Take note", published.warnings, "index.html")
    print(f"Open {out / 'index.html'}. The grades are in {out / 'grades.csv'}.")


def _list(title: str, lines: list[str], rest: str) -> None:
    if lines:
        print(f"{title}:")
        for line in lines[:LISTED]:
            print(f"  {plain(' '.join(line.split()), 300)}")
        if len(lines) > LISTED:
            print(f"  and {len(lines) - LISTED:,} more, in {rest}")
