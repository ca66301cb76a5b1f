"""The command line, and what each option comes to."""

import math
import tempfile
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from dateutil import tz

from ... import assignments
from ...checking import Assignment
from ...datasets.folders import BUILT_IN, find, is_built_in, locate
from ...judge import is_submitted
from ...settings import usable_cores
from ...submission import SubmissionError, layout, open_submission
from .. import StaffError
from ..data_files import with_data
from ..flags import add_assignment_flag
from ..gradebook.dates import Calendar
from ..gradebook.late import LatePolicy
from ..gradebook.sheet import Ids
from ..places import HIDDEN, PUBLIC
from ..platforms import PLATFORMS, File

SAMPLE = 25  # zips that are looked into, to see which assignments the class was set
BEAR_ON_GRADES = ("settings", "gradebook", "due", "late_per_day", "grace", "times", "extensions", "timezone")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("download", type=Path, metavar="DOWNLOAD", help="a folder of zips, or a platform's download, zipped or not")
    add("--out", type=Path, required=True, metavar="DIR", help="for grades and feedback; give the same one to go on")
    add_assignment_flag(parser, "grade this")
    add("--data", type=Path, default=BUILT_IN, metavar="DIR", help="the hidden data; else the built-in")
    add("--settings", type=Path, metavar="FILE", help="the course's settings, in place of course.toml")
    add("--platform", choices=list(PLATFORMS), help="how to read the file names, if they mislead")
    add("--gradebook", type=Path, metavar="EXPORT.csv", help="Canvas's export, from which to make its import")
    add("--column", metavar="TITLE", help="the assignment in the export, if it has several")

    add = parser.add_argument_group("late work").add_argument
    add("--due", metavar="WHEN", help="such as '2027-01-31 23:59'")
    add("--late-per-day", type=_share, metavar="SHARE", help="taken off for each day begun, such as 10%% or 0.1")
    add("--grace", type=_between(0, 10**5), metavar="MINUTES", help="not counted as late")
    add("--times", type=Path, metavar="CSV", help="when each student handed in: columns id and submitted")
    add("--extensions", type=Path, metavar="CSV", help="columns id, and due or days")
    add("--timezone", metavar="ZONE", help="of the times that name none, such as America/Chicago; else this machine's")
    add("--date-order", choices=("dmy", "mdy"), help="how to read 01/02/2027")

    add = parser.add_argument_group("regrade requests and leads").add_argument
    add("--student", metavar="ID", help="only show this student's run in full, hidden data and all; changes no grade")
    add("--regrade", action="append", default=[], metavar="ID", help="grade this student afresh; repeatable")
    add("--waive", action="append", default=[], metavar="CHECK", help="pass everyone on this check; repeatable")
    add("--forget", action="store_true", help="go on without options that the last run into DIR had")
    add("--earlier", action="append", default=[], type=Path, metavar="DOWNLOAD", help="an earlier term's, to compare")
    add("--validation", type=Path, metavar="DIR", help=f"the students' data; else {PUBLIC}/ beside {HIDDEN}/")

    add = parser.add_argument_group("where it runs").add_argument
    add("--jobs", type=int, default=usable_cores(), metavar="N", help="zips at a time; else one for each core")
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
    """Refuse options that would silently do nothing."""
    needs = dict.fromkeys(("late_per_day", "grace", "times", "extensions"), "due") | {"column": "gradebook"}
    for option, other in needs.items():
        if getattr(args, option) is not None and getattr(args, other) is None:
            raise StaffError(f"--{option.replace('_', '-')} needs --{other}")
    if args.jobs < 1:
        raise StaffError("--jobs must be 1 or more")
    if args.download.resolve().is_relative_to(args.out.resolve()):
        raise StaffError("the download lies in --out: give --out a folder of its own")
    for folder in filter(None, (args.data, args.validation)):
        if args.out.resolve().is_relative_to(folder.resolve()):
            raise StaffError(f"--out lies in the data folder {folder}: put it elsewhere")


def continued(args: Namespace, graded: Sequence[Assignment], last: list[str] | None) -> list[str]:
    """This run's options that bear on grades. One that the `last` run had, and this has not, is likely a slip."""
    names = [f"-a {each.name}" for each in graded]
    given = [f"--{name.replace('_', '-')}" for name in BEAR_ON_GRADES if getattr(args, name)]
    given += ["--data"] * (not is_built_in(args.data)) + ["--time-factor"] * (args.time_factor != 1)
    given += [f"--waive {check}" for check in waivers(args.waive, graded)]
    if last and set(names).isdisjoint(last):  # its marks and overrides would count for this one
        raise StaffError(f"{args.out} holds the grades of another assignment ({last[0]}): give --out a new folder")
    if not args.forget and (missing := [option for option in last or () if option not in names + given]):
        raise StaffError(
            f"the last run into {args.out} had {', '.join(missing)}: repeat that, or add --forget to grade without it"
        )
    return names + given


def late_policy(args: Namespace, ids: Ids) -> LatePolicy:
    zone = tz.gettz(args.timezone)
    if zone is None or (args.timezone and any(character.isdigit() for character in args.timezone)):
        raise StaffError(f"--timezone {args.timezone} is not the name of a zone, such as America/Chicago or UTC")
    calendar = Calendar(zone, args.date_order and args.date_order == "dmy")
    try:
        due = calendar.deadline(args.due) if args.due is not None else None
    except ValueError as error:
        raise StaffError(f"--due: {error}") from None
    policy = LatePolicy(calendar, due, args.late_per_day or 0, timedelta(minutes=args.grace or 0))
    if args.times:
        policy.read_times(args.times, ids)
    if args.extensions:
        policy.read_extensions(args.extensions, ids)
    return policy


def class_assignments(chosen: Sequence[str], data: Path, zips: Sequence[File]) -> tuple[str, ...]:
    """Those that were asked for, or else those that have data and that most of the class handed in."""
    if chosen:
        return tuple(each.name for each in assignments.load_all(chosen))
    possible = assignments.load_all(() if is_built_in(data) else with_data(data))
    if len(possible) == 1:
        return (possible[0].name,)
    found: Counter[Assignment] = Counter()
    opened = 0
    for file in zips[:: math.ceil(len(zips) / SAMPLE)]:
        with tempfile.TemporaryDirectory(prefix="seqlab-") as folder, suppress(SubmissionError, OSError):
            if file.size <= layout.MAX_ZIP_BYTES:
                path, package = Path(folder, "submission.zip"), Path(folder, "package")
                file.copy_to(path)
                open_submission(path, [marker for each in possible for marker in each.files], package)
                found.update(each for each in possible if is_submitted(each, package))
                opened += 1
    if names := tuple(each.name for each in possible if 2 * found[each] > opened):
        return names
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
