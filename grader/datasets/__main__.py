"""Make the built-in data in data/, for the named assignments or for all."""

import argparse
import sys

from seqlab.data import DataError

from .. import assignments
from ..console import command
from .builtin import build
from .folders import BUILT_IN


def main() -> int:
    parser = argparse.ArgumentParser("python -m grader.datasets", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(assignments.available()))
    parser.add_argument("--errors-to-stdout", action="store_true", help=argparse.SUPPRESS)  # for the judge to read
    args = parser.parse_args()
    if unknown := set(args.names) - set(assignments.available()):
        parser.error(f"there is no assignment {unknown.pop()!r}: choose from {', '.join(assignments.available())}")
    status = 0
    for assignment in assignments.load_all(args.names):
        try:
            build(assignment, BUILT_IN)
        except (DataError, OSError) as error:
            print(error) if args.errors_to_stdout else print(f"error: {error}", file=sys.stderr)
            status = 2
    return status


if __name__ == "__main__":
    command(main)
