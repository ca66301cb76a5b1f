"""The command line, and what each option comes to."""

import math
import tempfile
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ... import assignments
from ...checking import Assignment
from ...course import Course, Schedule
from ...datasets.folders import find, is_built_in, locate
from ...judge import is_submitted
from ...settings import usable_cores
from ...submission import SubmissionError, layout, open_submission
from .. import StaffError
from ..data_files import with_data
from ..flags import add_assignment_flag, add_settings_flag
from ..places import HIDDEN, PUBLIC
from ..platforms import PLATFORMS, File
from ..secrecy import add_data_flag
from .store import CACHE, GRADES, Store, file_name

SAMPLE = 25  # zips that are looked into, to see which assignments the class was set
BEAR_ON_GRADES = ("settings", "gradebook", "out_of", "times")
# The flags that win over the course's settings, each with its key there.
SCHEDULE = {"due": "due", "late_per_day": "per_day", "grace": "grace_minutes", "timezone": "timezone"}
SCHEDULE |= {name: name for name in ("extensions", "groups", "roster")}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("download", type=Path, metavar="DOWNLOAD", help="a folder of zips, or a platform's download, zipped or not")
    add("--out", type=Path, metavar="DIR", help=f"the folder for grades and feedback (default: {GRADES}/NAME)")
    add_assignment_flag(parser, "grade this")
    add_data_flag(parser)
    add_settings_flag(parser)
    add("--explain", action="store_true", help="look for the faulty line in each part that loses points; slower")

    add = parser.add_argument_group("the platform").add_argument
    add("--gradebook", type=Path, metavar="EXPORT", help="its exported gradebook or worksheet, for the import file")
    add("--column", metavar="TITLE", help="the assignment in the export, if it has several")
    add("--out-of", type=_between(0.01, 10**6), metavar="POINTS", help="the platform's maximum, if the export has none")
    add("--groups", type=Path, metavar="FILE", help="who works together: columns id and group")
    add("--roster", type=Path, metavar="FILE", help="if the download's ids are not the export's: columns id, username")
    add("--platform", choices=list(PLATFORMS), help="the download's platform, if it is not detected correctly")

    add = parser.add_argument_group("late work; these override course.toml").add_argument
    add("--due", metavar="WHEN", help="the due date, such as '2027-01-31 23:59'")
    add("--late-per-day", type=_share, metavar="SHARE", help="the penalty for each late day, such as 10%% or 0.1")
    add("--grace", type=_between(0, 10**5), metavar="MINUTES", help="work that is only this late counts as on time")
    add("--times", type=Path, metavar="CSV", help="when each student handed in: columns id and submitted")
    add("--extensions", type=Path, metavar="CSV", help="students' extensions: columns id, and due or days")
    add("--timezone", metavar="ZONE", help="for times that have no zone, such as America/Chicago (default: local)")
    add("--date-order", choices=("dmy", "mdy"), help="how to read 01/02/2027")

    add = parser.add_argument_group("regrade requests and leads").add_argument
    add("--student", metavar="ID", help="show this student's full run, with hidden data, and change no grade")
    add("--regrade", action="append", default=[], metavar="ID", help="grade this student again; repeatable")
    add("--waive", action="append", default=[], metavar="CHECK", help="pass everyone on this check; repeatable")
    add("--forget", action="store_true", help="allow leaving out options that the last run had")
    add("--earlier", action="append", default=[], type=Path, metavar="DOWNLOAD", help="compare with an earlier term")
    add("--validation", type=Path, metavar="DIR", help=f"the students' data (default: {PUBLIC}/ beside {HIDDEN}/)")

    add = parser.add_argument_group("where it runs").add_argument
    add("--jobs", type=int, default=usable_cores(), metavar="N", help="zips to grade at once (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="grade on this Dask cluster")
    add("--time-factor", type=_between(0.001, 1000), default=1.0, metavar="X", help="scale every time limit")
    add("--user", metavar="NAME", help="as root, run students' code as this user, which can stand in for Landlock")
    add("--unconfined", action="store_true", help="grade even without the kernel's confinement")


def _between(least: float, most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= (value := float(text.replace(",", "."))) <= most:
            raise ArgumentTypeError(f"{text} is not from {least:g} to {most:g}")
        return value

    return number


def _share(text: str) -> float:
    share = math.nan
    with suppress(ValueError):
        share = float(text.replace(",", ".").removesuffix("%")) / (100 if text.endswith("%") else 1)
    if not 0 <= share <= 1:
        raise ArgumentTypeError(f"{text} is not a share: write a tenth as 10% or 0.1")
    return share


def check(args: Namespace) -> None:
    if args.column is not None and args.gradebook is None:
        raise StaffError("--column needs --gradebook")
    if args.jobs < 1:
        raise StaffError("--jobs must be 1 or more")


def out_folder(args: Namespace, names: Sequence[str], data: Path) -> Path:
    out = args.out or GRADES / "+".join(names)
    if not args.out and (GRADES / CACHE).is_dir():
        raise StaffError(f"{GRADES} holds one assignment's grades: move it to {GRADES}/NAME, or give --out")
    if args.download.resolve().is_relative_to(out.resolve()):
        raise StaffError(f"the download lies in {out}: give --out a folder of its own")
    for folder in filter(None, (data, args.validation)):
        if out.resolve().is_relative_to(folder.resolve()):
            raise StaffError(f"--out lies in the data folder {folder}: put it elsewhere")
    return out


def schedule(args: Namespace, course: Course, names: Sequence[str]) -> Schedule:
    """The course's, with the flags in place of its keys. A flag that would silently do nothing is refused."""
    flags = {key: value for flag, key in SCHEDULE.items() if (value := getattr(args, flag)) is not None}
    first, *others = (replace(course.schedule(name), **flags) for name in names)
    if any(other != first for other in others):
        raise StaffError(f"in {course.source}, {' and '.join(names)} have different dates or rules: grade one, with -a")
    for flag in ("late_per_day", "grace", "times", "extensions"):
        if getattr(args, flag) is not None and first.due is None:
            raise StaffError(f"{_flag(flag)} needs --due, or a due date in course.toml")
    return first


def continued(args: Namespace, graded: Sequence[Assignment], data: Path, rules: Schedule, store: Store) -> list[str]:
    """This run's options that bear on grades. One that the last run had, and this has not, is likely a slip."""
    last, names = store.recall("history") or [], [f"-a {each.name}" for each in graded]
    if last and set(names).isdisjoint(last):  # its marks and overrides would count for this one
        raise StaffError(f"{store.folder} holds the grades of another assignment ({last[0]}): give --out a new folder")
    given = [_flag(name) for name in (*BEAR_ON_GRADES, *SCHEDULE) if getattr(args, name) is not None]
    given += ["--data"] * (not is_built_in(data)) + ["--time-factor"] * (args.time_factor != 1)
    given += [f"--waive {check}" for check in waivers(args.waive, graded)]
    in_the_course = [_flag(name) for name, key in SCHEDULE.items() if getattr(rules, key)]
    if not args.forget and (missing := [option for option in last if option not in names + given + in_the_course]):
        raise StaffError(
            f"the last run into {store.folder} had {', '.join(missing)}: repeat that, or add --forget to go without it"
        )
    return names + given


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def class_assignments(chosen: Sequence[str], data: Path, zips: Sequence[File]) -> tuple[str, ...]:
    """Those that were asked for, or else those that have data and that most of the class handed in."""
    if chosen:
        return tuple(each.name for each in assignments.load_all(chosen))
    known, found, opened = assignments.load_all(), Counter[str](), 0
    for file in zips[:: math.ceil(len(zips) / SAMPLE) or 1]:
        with tempfile.TemporaryDirectory(prefix="seqlab-") as folder, suppress(SubmissionError, OSError):
            if file.size <= layout.MAX_ZIP_BYTES:
                path, package = Path(folder, file_name(file.basename)), Path(folder, "package")
                file.copy_to(path)
                open_submission(path, [marker for each in known for marker in each.files], package)
                found.update(each.name for each in known if is_submitted(each, package))
                opened += 1
    possible = [each.name for each in known] if is_built_in(data) else with_data(data)
    common = [each.name for each in known if 2 * found[each.name] > opened]
    if names := [name for name in common if name in possible] or common or possible * (len(possible) == 1):
        return tuple(names)
    raise StaffError("no assignment is in most of the zips: name the one to grade with -a")


def waivers(wanted: Sequence[str], graded: Sequence[Assignment]) -> tuple[str, ...]:
    """Each as assignment.part.check. Its end will do, or its title."""
    titles = {f"{a.name}.{part.name}.{c.name}": c.title for a in graded for part in a.parts for c in part.checks}
    found = set()
    for text in wanted:
        fitting = [name for name, title in titles.items() if f".{name}".endswith(f".{text}") or text == title]
        if len(fitting) != 1:
            problem = f"could be {' or '.join(fitting)}" if fitting else "is no check: index.html lists their names"
            raise StaffError(f"--waive {text} {problem}")
        found.add(fitting[0])
    return tuple(sorted(found))


def validation_data(given: Path | None, data: Path, graded: Sequence[Assignment]) -> Path | None:
    """The data that students have, if the graded data is hidden."""
    if given:
        if missing := [each.name for each in graded if not find(each, given)]:
            raise StaffError(f"--validation {given} holds no data for {missing[0]}")
        return given
    if all(locate(each, data).hidden_seed is None for each in graded):
        return None
    data = data.resolve()
    twins = [top.with_name(PUBLIC) / data.relative_to(top) for top in (data, data.parent) if top.name == HIDDEN]
    return next((twin for twin in twins if all(find(each, twin) for each in graded)), None)
