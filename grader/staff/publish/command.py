"""Make the grades, the feedback and the platform's files again from a grades folder, after a change to marks.csv."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .. import INCOMPLETE
from ..batch.freshness import refuse_if_stale
from ..batch.memory import open_grades, recall_cohort
from ..batch.publishing import publish, sum_up


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("grades", type=Path, metavar="GRADES", help="the folder that `batch` wrote")


def run(args: Namespace) -> int:
    with open_grades(args.grades) as store:
        refuse_if_stale(args.grades, recall_cohort(store))
        published = publish(store)
    sum_up(published, args.grades)
    return INCOMPLETE if published.is_incomplete else 0
