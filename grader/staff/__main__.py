"""Set up a course and grade a class."""

import argparse
import importlib
import os
import sys

from seqlab.data import DataError

from ..console import command
from ..submission import SubmissionError
from . import StaffError

PROGRAM = "python -m grader.staff"
# Each is grader/staff/<name>/command.py, with a docstring, add_arguments(parser) and run(args) -> int.
COMMANDS = {
    "data": "make training, validation and hidden test data",
    "calibrate": "measure fair targets for a data folder",
    "handout": "make the zip that students start from",
    "batch": "grade a whole class",
    "review": "review, mark and regrade a class in the browser",
    "publish": "make the grades and the platform's files again, after a change to marks.csv",
    "term": "join the assignments' grades into one sheet",
    "gradescope": "make a Gradescope autograder",
    "new-term": "start the next term in a new folder",
}


def main() -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the judge's arrays are small, and the children need the cores
    overview = argparse.ArgumentParser(PROGRAM, description=__doc__)
    commands = overview.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    name = overview.parse_args(sys.argv[1:2]).command
    try:  # only now, so that one command's libraries are not needed for another
        module = importlib.import_module(f".{name.replace('-', '_')}.command", __package__)
    except ModuleNotFoundError as error:
        raise StaffError(f'{name} needs {error.name}, one of the staff tools: pip install -e ".[staff]"') from None
    parser = argparse.ArgumentParser(f"{PROGRAM} {name}", description=module.__doc__)
    module.add_arguments(parser)
    return int(module.run(parser.parse_args(sys.argv[2:])))


if __name__ == "__main__":
    command(main, StaffError, DataError, SubmissionError)
