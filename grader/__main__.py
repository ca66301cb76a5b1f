"""Grade a homework folder or zip."""

import argparse
import os
from pathlib import Path

from seqlab.data import DataError

from . import assignments
from .console import command
from .submission import SubmissionError

EPILOG = "exit status: 0 graded, 1 below --fail-under, 2 nothing could be graded, 3 incomplete"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m grader", description=__doc__, epilog=EPILOG)
    add = parser.add_argument
    add("path", type=Path, metavar="PATH", help="the homework folder, one file in it, or the zip that bundle.py made")
    add("-v", dest="verbosity", action="count", default=0, help="list every check; -vv adds tracebacks and prints")
    names = assignments.available()
    add("-a", dest="assignments", action="append", default=[], choices=names, help="only this assignment; repeatable")
    add(
        "-k",
        dest="keyword",
        default="",
        metavar="WORD",
        help="only the part or stub of this name, or else the checks with this word",
    )
    add("--data", type=Path, default=Path("data"), metavar="DIR", help="grade on this data, not on the built-in")
    add("--json", type=Path, metavar="FILE", help="write the result as JSON too")
    add("--html", type=Path, metavar="FILE", help="write the result as a page too")
    add("--fail-under", type=float, default=0, metavar="POINTS", help="exit with status 1 below this score")
    add("--explain", action="store_true", help="look for the faulty line, and write the failing call as a script")
    add("--watch", action="store_true", help="grade again on each save, until Ctrl-C")
    add("--debug", action="store_true", help="open the debugger at an exception or a breakpoint(), with no time limit")
    args = parser.parse_args()
    if any(report and report.resolve() == args.path.resolve() for report in (args.json, args.html)):
        parser.error("the report would overwrite the submission: give it another name")
    if args.watch and (args.debug or (args.path.is_file() and args.path.suffix != ".py")):
        parser.error("--watch takes a folder or a file in it, and does not go with --debug")
    return args


def main() -> int:
    args = parse_arguments()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the judge's arrays are small, and the children need the cores
    from .sandbox.launcher import Launcher

    with Launcher() as launcher:  # first, so that torch is being imported while we import the rest
        from .commands import grade_once, watch

        return watch(args, launcher) if args.watch else grade_once(args, launcher)


if __name__ == "__main__":
    command(main, SubmissionError, DataError)
