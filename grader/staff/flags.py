"""The flag that every staff command has."""

from argparse import ArgumentParser

from .. import assignments


def add_assignment_flag(parser: ArgumentParser, meaning: str = "only this one") -> None:
    """-a NAME, which may be repeated, and gives the list `names`."""
    choices = assignments.available()
    parser.add_argument("-a", dest="names", action="append", default=[], choices=choices, help=f"{meaning}; repeatable")
