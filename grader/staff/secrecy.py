"""What a class is graded on: by default the hidden data, and always with seeds that students don't have."""

import hmac
import secrets
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from .. import assignments
from ..course import Course
from ..datasets.folders import BUILT_IN, find, is_built_in, locate
from . import StaffError
from .corrections import Handouts
from .places import COURSE, HIDDEN, SECRET, issued


def add_data_flag(parser: ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, metavar="DIR", help=f"grade on this data, not on {COURSE / HIDDEN}")


def data_root(given: Path | None, course: Course) -> Path:
    """The hidden data in this folder, or else beside the settings. Only without any is it the built-in data."""
    beside = [course.source.parent / COURSE] if course.source else []
    root = given or next((top / HIDDEN for top in (COURSE, *beside) if (top / HIDDEN).is_dir()), BUILT_IN)
    if not (is_built_in(root) or root.is_dir()):
        raise StaffError(f"there is no data folder {root}")
    print(f"Data: {'built-in' if is_built_in(root) else root}", file=sys.stderr)
    return root


def not_hidden(names: Sequence[str], root: Path) -> list[str]:
    """The assignments whose data under `root` students may have. Raises StaffError if one has none."""
    for each in assignments.load_all(names):
        if not (is_built_in(root) or find(each, root)):
            raise StaffError(
                f"{root} holds no data for {each.name}: give --data with the folder that does, or --data {BUILT_IN} "
                "if your handout has the built-in data"
            )
    return [each.name for each in assignments.load_all(names) if locate(each, root).hidden_seed is None]


def secret_seed(names: Sequence[str], root: Path, kept: int | None = None) -> int:
    """Hidden data brings its own seed. For other data it is the one that was `kept`, or is made from a secret."""
    if not not_hidden(names, root):
        return 0
    secret = (COURSE / SECRET).read_bytes().strip() if (COURSE / SECRET).is_file() else secrets.token_bytes()
    return kept or 1 + int.from_bytes(hmac.digest(secret, b"seed of a class", "sha256")[:6], "big")


def handouts_of(names: Sequence[str], root: Path) -> Handouts:
    """Those that the course with this data has made."""
    tops = [folder.parent for folder in (root.resolve(), root.resolve().parent) if folder.name == HIDDEN]
    return {name: {each.version: each.homework.resolve() for each in issued(name, *tops[:1])} for name in names}
