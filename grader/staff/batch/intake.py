"""Reads all that the instructor gave. That comes before any grading, so a slip in one file costs no time."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from dateutil import tz

from ... import assignments
from ...course import Course, Schedule
from .. import StaffError
from ..gradebook.dates import Calendar
from ..gradebook.export import Gradebook
from ..gradebook.late import Deadlines
from ..gradebook.sheet import letters
from ..platforms import Download, File, Known, read_gradebook, sort_files
from . import options
from .cohort import Cohort, Rubric
from .freshness import fingerprints
from .roster import GROUP, LOGINS, Pair, Roster, enrol, read_pairs
from .uploads import Handing, Upload, choose


@dataclass
class Intake:
    cohort: Cohort
    download: Download
    uploads: dict[str, Upload]  # by the work's key


def read_class(args: Namespace, files: list[File], course: Course, data: Path) -> Intake:
    gradebook = read_gradebook(args.gradebook, args.column) if args.gradebook else None
    groups = read_pairs(args.groups or _groups_in(course, args.names), GROUP)
    download = sort_files(files, args.platform, _known(gradebook, groups))
    chosen = [choose(each.uploads) for each in download.submissions]
    if not any(each.files for each in chosen):
        raise StaffError(f"{args.download} holds no student's work; to grade one submission, use python -m grader")
    names = options.class_assignments(args.names, data, [each.bundle for each in chosen if each.bundle])
    rubric = Rubric.of([course.apply(assignments.load(name)) for name in names], course)
    if not rubric.out_of:
        raise StaffError("the course's settings leave no points to earn")
    schedule = options.schedule(args, course, names)
    gradebook = _scaled(gradebook or download.gradebook, args.out_of)
    groups = groups or read_pairs(schedule.groups, GROUP)
    roster = enrol(download, gradebook, groups, read_pairs(schedule.roster, LOGINS))
    deadlines = _deadlines(args, course, schedule, names[0])
    if args.times:
        deadlines.read_times(args.times, roster.ids())
    if schedule.extensions and deadlines.due:
        deadlines.read_extensions(schedule.extensions, roster.ids(), rubric.names, all_are_listed=bool(gradebook))
    handed = Handing(roster, deadlines, gradebook, download.platform.name).all()

    entries = gradebook.entries if gradebook else {}
    absent = {s.id: s for s in roster.students.values() if not s.work and s.listed and not entries[s.listed].expected}
    students = [each for each in roster.students.values() if each.id not in absent]
    students.sort(key=lambda each: ((each.name or each.id).casefold(), each.id))
    cohort = Cohort(rubric, students, {work.key: work for work, _ in handed}, download.platform.name, schedule)
    cohort.due, cohort.due_before = deadlines.due, list(_due_before(course, deadlines, names))
    cohort.gradebook, cohort.unassigned = gradebook, [file.name for file in download.unassigned]
    cohort.read_from = fingerprints(course.source, schedule.extensions if deadlines.due else None, rubric.names)
    cohort.not_assigned = [each.person for each in absent.values()]
    cohort.warnings = [*roster.warnings, *deadlines.strangers, *_unnamed_groups(roster, download, gradebook)]
    return Intake(cohort, download, {work.key: upload for work, upload in handed})


def _groups_in(course: Course, names: list[str]) -> Path | None:
    return course.schedule(names[0]).groups if names else None


def _known(gradebook: Gradebook | None, groups: list[Pair]) -> Known:
    entries = gradebook.entries.values() if gradebook else []
    names = {pair.id: "" for pair in groups} | {entry.id: entry.name for entry in entries}
    return Known(names, frozenset(filter(None, [*(pair.other for pair in groups), *(each.group for each in entries)])))


def _scaled(gradebook: Gradebook | None, out_of: float | None) -> Gradebook | None:
    if out_of is None:
        return gradebook
    if gradebook is None:
        raise StaffError("--out-of needs --gradebook")
    if gradebook.points not in (None, out_of):
        raise StaffError(f"--out-of is {out_of:g}, but {gradebook.path} says {gradebook.points:g}: leave the flag out")
    return replace(gradebook, points=out_of)


def _deadlines(args: Namespace, course: Course, schedule: Schedule, name: str) -> Deadlines:
    zone = tz.gettz(schedule.timezone)
    if zone is None or (args.timezone and any(character.isdigit() for character in args.timezone)):
        raise StaffError(f"--timezone {args.timezone} is not the name of a zone, such as America/Chicago or UTC")
    if schedule.due and not (args.due or schedule.timezone):  # in Docker or on a server, the clock may be in UTC
        raise StaffError(f'{course.source} has due dates, so it needs a timezone at its top, such as "America/Chicago"')
    calendar = Calendar(zone, args.date_order and args.date_order == "dmy")
    try:
        return Deadlines(calendar, schedule, calendar.deadline(schedule.due) if schedule.due is not None else None)
    except ValueError as error:
        place = "--due" if args.due is not None else f"{course.source}: {name}.due"
        raise StaffError(f"{place}: {error}") from None


def _due_before(course: Course, deadlines: Deadlines, names: tuple[str, ...]) -> Iterator[str]:
    """The other assignments on which slip days could be used first."""
    for name, other in course.schedules.items() if deadlines.due and deadlines.schedule.slip_days else ():
        if name not in names and other.due and other.max_slip_days != 0:
            try:
                due: datetime = deadlines.calendar.deadline(other.due)
            except ValueError as error:
                raise StaffError(f"{course.source}: {name}.due: {error}") from None
            if (due, [name]) < (deadlines.due, list(names)):
                yield name


def _unnamed_groups(roster: Roster, download: Download, gradebook: Gradebook | None) -> Iterator[str]:
    """Canvas's download names one member of a group, and its export names no groups."""
    if download.platform.name == "canvas" and gradebook and not any(each.group for each in roster.students.values()):
        named = Counter(
            sorted(letters(each.name)) == sorted(letters(roster.students[student].name))
            for student, each in roster.own.items()
        )
        if named[False] > named[True] and len(roster.own) < len(roster.students):
            yield "Most files are not named after their students. If this is group work, give --groups."
