"""Grade a homework folder or zip."""

import argparse
import os
from pathlib import Path

from seqlab.data import DataError

from . import assignments
from .console import command
from .submission import SubmissionError

BELOW_THE_MARK, INCOMPLETE = 1, 3
EPILOG = "exit status: 0 graded, 1 below --fail-under, 2 nothing could be graded, 3 incomplete"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m grader", description=__doc__, epilog=EPILOG)
    add = parser.add_argument
    add("path", type=Path, metavar="PATH", help="the homework folder, or the zip that bundle.py made")
    add("-v", dest="verbosity", action="count", default=0, help="list every check; -vv adds tracebacks and prints")
    names = assignments.available()
    add("-a", dest="assignments", action="append", default=[], choices=names, help="only this assignment; repeatable")
    add("-k", dest="keyword", default="", metavar="WORD", help="only the parts and checks with this in their name")
    add("--data", type=Path, default=Path("data"), metavar="DIR", help="grade on this data, not on the built-in")
    add("--json", type=Path, metavar="FILE", help="write the result as JSON too")
    add("--html", type=Path, metavar="FILE", help="write the result as a page too")
    add("--fail-under", type=float, default=0, metavar="POINTS", help="exit with status 1 below this score")
    add("--debug", action="store_true", help="attach the terminal and lift the time limits, so breakpoint() works")
    args = parser.parse_args()
    if any(report and report.resolve() == args.path.resolve() for report in (args.json, args.html)):
        parser.error("the report would overwrite the submission: give it another name")
    return args


def main() -> int:
    args = parse_arguments()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the judge's arrays are small, and the children need the cores
    from .sandbox.launcher import Launcher

    with Launcher() as launcher:  # first, so that torch is being imported while we import the rest
        from .files import write_json, write_whole
        from .judge import grade
        from .report.terminal import progress, show
        from .settings import Settings

        settings = Settings(tuple(args.assignments), args.keyword, args.data, args.debug)
        with progress(visible=not args.debug) as on_part:
            report = grade(args.path, launcher, settings, on_part)
    if args.json:
        write_json(args.json, report.to_json())
    if args.html:
        from .report.html import page

        write_whole(args.html, page(report, args.path.resolve().name))
    show(report, args.verbosity, is_zip=args.path.is_file())
    return INCOMPLETE if report.incomplete else BELOW_THE_MARK if report.score < args.fail_under else 0


if __name__ == "__main__":
    command(main, SubmissionError, DataError)
