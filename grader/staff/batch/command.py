"""Grade a class: from a platform's download, or a folder of zips, to grades, feedback and the platform's files."""

import functools
import socket
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from ... import assignments
from ...console import plain
from ...course import Course
from ...files import write_whole
from ...report.html import page
from ...report.terminal import show
from ...settings import Settings
from .. import INCOMPLETE, StaffError, versions
from ..flags import course_of
from ..handout.code import HOMEWORK
from ..platforms import File, open_files, sort_files
from ..secrecy import data_root, handouts_of, not_hidden, secret_seed
from . import options
from .cohort import Cohort, label
from .grades import report_of
from .grading import ClassGrading
from .intake import read_class
from .inventory import take_stock
from .ledger import Ledger
from .memory import former_ids, keep_cohort, keep_plan
from .options import add_arguments
from .originals import TUNED, starter_and_reference
from .packing import as_one_file
from .pools import LocalPool, Pool, run_jobs
from .publishing import print_changes, publish, sum_up
from .slip_days import order, others_in_term
from .store import GRADES, Store, open_store, slug
from .uploads import choose
from .worker import Job, Plan

__all__ = ["add_arguments", "run"]


def run(args: Namespace) -> int:
    options.check(args)
    course = course_of(args)
    data = data_root(args.data, course)
    with ExitStack() as stack:
        files = stack.enter_context(open_files(args.download, skip=args.out or GRADES))
        intake = read_class(args, files, course, data)
        cohort, names = intake.cohort, intake.cohort.rubric.names
        out = options.out_folder(args, names, data)
        afresh = [_work_of(cohort, student, "--regrade") for student in args.regrade]
        store = stack.enter_context(open_store(out))
        graded = [course.apply(assignments.load(name)) for name in names]
        history = options.continued(args, graded, data, cohort.schedule, store)
        plan, starter = _plan(args, cohort, course, data, store)
        zips = {key: as_one_file(upload, starter, names) for key, upload in intake.uploads.items() if upload.files}
        earlier = _earlier_zips(args.earlier, cohort, starter, stack)
        cohort.former = former_ids(store, cohort)
        Ledger(store, cohort)  # a slip in the marks stops the run now
        pool = functools.cache(lambda: stack.enter_context(closing(_open_pool(args, plan, out))))
        if args.student:
            return _show_in_full(args.student, cohort, zips, store, pool)
        print(f"{len(zips):,} submissions ({cohort.platform}), for {', '.join(names)}", file=sys.stderr)
        keep_cohort(store, replace(cohort, is_graded=False))
        grading = ClassGrading(plan, store, pool)
        print(f"Zips that this run had to grade: {grading.grade(zips, afresh):,}")
        grading.read(earlier)
        take_stock(out, intake)
        keep_plan(store, plan)
        keep_cohort(store, cohort)
        store.keep("history", history)
        published = publish(store)
    sum_up(published, out)
    _publish_later_ones(out, cohort)
    return INCOMPLETE if published.is_incomplete else 0


def _work_of(cohort: Cohort, text: str, flag: str) -> str:
    """The key of the work of a student or a group."""
    row = cohort.ids.find(text) or cohort.ids.find(f"group {text}")
    keys = {each.id: each.key for each in cohort.works.values()} | {each.id: each.work for each in cohort.students}
    if not (row and keys[row] and cohort.works[keys[row]].file):
        raise StaffError(f"{flag}: no student with the id {text!r} handed in code")
    return keys[row]


def _earlier_zips(paths: list[Path], cohort: Cohort, starter: Path, stack: ExitStack) -> dict[str, File]:
    zips = {}
    for path in paths:
        submissions = sort_files(stack.enter_context(open_files(path))).submissions
        found = [(each, upload) for each in submissions if (upload := choose(each.uploads)).files]
        if not found:
            raise StaffError(f"--earlier {path} holds no student's work")
        for each, upload in found:
            key = f"earlier/{slug(f'{path.resolve()} {each.id} {each.name}')}"
            zips[key] = as_one_file(upload, starter, cohort.rubric.names)
            cohort.earlier[key] = plain(f"{path.resolve().name}: {label(each.name, each.id)}")
    return zips


def _plan(args: Namespace, cohort: Cohort, course: Course, data: Path, store: Store) -> tuple[Plan, Path]:
    """How to grade, and the starter's folder. The cohort is told what its report must say of that."""
    names = tuple(cohort.rubric.names)
    graded = [course.apply(assignments.load(name)) for name in names]
    if seed := secret_seed(names, data, store.recall("seed")):
        store.keep("seed", seed)
    closed = (data, args.download, store.folder, HOMEWORK, TUNED, *args.earlier)
    settings = Settings(
        names,
        data=data.resolve(),
        seed=seed,
        cores=1,
        time_factor=args.time_factor,
        user=args.user,
        unreadable=tuple(path.resolve() for path in closed),
        waived=options.waivers(args.waive, graded),
        explain=args.explain,
    )
    handouts, validation = handouts_of(names, data), options.validation_data(args.validation, data, graded)
    folder, starter = starter_and_reference(names, course, handouts, store)
    cohort.versions, cohort.waived = versions.of_assignments(settings, course, handouts), list(settings.waived)
    cohort.handouts, cohort.with_validation = {name: list(handouts[name]) for name in names}, validation is not None
    if exposed := not_hidden(names, data):
        cohort.warnings.append(f"The data for {', '.join(exposed)} is not hidden, so students may have trained on it.")
    if args.unconfined:
        cohort.warnings.append("With --unconfined, a submission may have been able to read the data or others' work.")
    validation = validation and validation.resolve()
    return Plan(settings, course, starter, cohort.versions, validation, args.unconfined, handouts), folder


def _open_pool(args: Namespace, plan: Plan, out: Path) -> Pool:
    if not args.scheduler:
        return LocalPool(plan, args.jobs)
    try:
        from .cluster import ClusterPool
    except ModuleNotFoundError:
        raise StaffError('--scheduler needs Dask: pip install -e ".[cluster]"') from None
    return ClusterPool(plan, args.scheduler, versions.of_values(socket.gethostname(), str(out.resolve())))


def _show_in_full(student: str, cohort: Cohort, zips: dict[str, File], store: Store, pool: Callable[[], Pool]) -> int:
    key = _work_of(cohort, student, "--student")
    job = Job(zips[key].basename, zips[key].read(), tuple(cohort.rubric.names), reveal=True)
    [(_, outcome)] = run_jobs(pool(), [(key, job)])
    if not outcome.report:
        raise StaffError(outcome.unusable or outcome.fault)
    show(outcome.report, verbosity=2, is_zip=True)
    path = store.folder / "detail" / f"{key}.html"
    write_whole(path, page(outcome.report, f"For staff only: {cohort.works[key].label}"))
    print(f"This may quote the hidden data, so keep it from students. It is in {path} too.")
    if (recorded := report_of(store.record(key), cohort.rubric)) and recorded.score != outcome.report.score:
        print(f"The score on record is {recorded.score:g}. To replace it, run with --regrade {plain(student)}.")
    return INCOMPLETE if outcome.report.incomplete else 0


def _publish_later_ones(out: Path, cohort: Cohort) -> None:
    """A slip day that is used or given back here changes what lateness costs in the assignments after it."""
    for folder, later in others_in_term(out, cohort).items():
        if order(later) > order(cohort) and later.is_graded:
            with open_store(folder) as store:
                print_changes(f"Changed in {folder} too, so upload its grades again", publish(store).changes)
