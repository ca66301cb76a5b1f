"""The flags that the staff commands share."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .. import assignments
from ..course import FILE, Course, read_course


def add_assignment_flag(parser: ArgumentParser, meaning: str = "only this one") -> None:
    """-a NAME, which may be repeated, and gives the list `names`."""
    choices = assignments.available()
    parser.add_argument("-a", dest="names", action="append", default=[], choices=choices, help=f"{meaning}; repeatable")


def add_settings_flag(parser: ArgumentParser) -> None:
    parser.add_argument("--settings", type=Path, metavar="FILE", help=f"the course's settings, in place of {FILE.name}")


def course_of(args: Namespace) -> Course:
    """The course's settings. The run says where they came from."""
    course = read_course(args.settings)
    print(f"Settings: {course.source or f'the defaults, since there is no {FILE.name} here'}", file=sys.stderr)
    return course
