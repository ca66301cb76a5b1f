"""Start the next term in a new folder, with this term's data, targets and settings. Nothing here is changed."""

import shutil
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

import tomlkit

from seqlab.data import read_text

from ...course import FILE
from ...datasets import write_text
from .. import StaffError
from ..data.command import renew_seed
from ..flags import add_settings_flag, course_of
from ..places import CALIBRATIONS, COURSE, HIDDEN, HISTORY, KEYS, PUBLIC, SECRET
from ..settings_file import FILES, tables_of

# The same secret and the same history keep the hidden items out of every term's handouts.
KEPT = (SECRET, PUBLIC, HIDDEN, HISTORY, KEYS, ".gitignore")
OF_ONE_TERM = ("due", *FILES)  # the settings that name a date or the students


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("out", type=Path, metavar="FOLDER", help="the new term's folder, such as ../autumn-2028")
    parser.add_argument("--course", type=Path, default=COURSE, metavar="DIR", help=f"this term's (default: {COURSE})")
    add_settings_flag(parser)


def run(args: Namespace) -> int:
    out: Path = args.out
    if missing := [name for name in (SECRET, PUBLIC, HIDDEN) if not (args.course / name).exists()]:
        raise StaffError(
            f"there is no {args.course / missing[0]}: run this in the last term's folder, or give --course"
        )
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise StaffError(f"{out} is there already: name a new or empty folder")
    if out.resolve().is_relative_to(args.course.resolve()):
        raise StaffError(f"{out} is inside {args.course}: name a folder outside it")
    source = course_of(args).source
    settings, dropped = without_the_term(read_text(source) if source else "")
    out.resolve().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".making-", dir=out.resolve().parent) as scratch:
        term = Path(scratch, "term")
        (term / COURSE).mkdir(parents=True)
        for path in filter(Path.exists, (args.course / name for name in KEPT)):
            (shutil.copytree if path.is_dir() else shutil.copy)(path, term / COURSE / path.name)
        for weights in CALIBRATIONS.glob("*/weights.th"):  # `handout` proves itself with these
            (term / weights).parent.mkdir(parents=True)
            shutil.copy(weights, term / weights)
        renew_seed(term / COURSE)
        write_text(term / FILE.name, settings)
        if out.exists():
            out.rmdir()
        term.rename(out)
    print(f"Started a term in {out}. It has the same test items, which no handout has held, and a new seed.")
    if dropped:
        print(f"Set these again in {out / FILE.name}: {', '.join(dropped)}")
    print("Run the staff commands in that folder from now on, first: python -m grader.staff handout OUT.zip")
    return 0


def without_the_term(text: str) -> tuple[str, list[str]]:
    """The settings without this term's dates and students, comments and all; and the keys that were taken out."""
    settings, dropped = tomlkit.parse(text), []
    for prefix, table in tables_of(settings):
        for key in filter(table.__contains__, OF_ONE_TERM):
            del table[key]
            dropped.append(prefix + key)
    return tomlkit.dumps(settings), dropped
