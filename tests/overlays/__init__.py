"""Wrong and right solutions, each a few lines laid over the reference.

A module for each assignment lists OVERLAYS. It also defines write_small_data(folder), for a data folder on
which they are quicker to grade. The reference, and a wrong trained model, are graded on the built-in data.
"""

import importlib
import shutil
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Overlay:
    name: str
    edits: tuple
    part: str = ""  # the one that must lose points; none for a right solution
    says: tuple = ()  # for each mistake, what that part's feedback must hold, in any letter case
    fair: tuple = ()  # the least and the most points that a TA would give that part
    also: tuple = ()  # the parts that depend on it, which may lose points too


def wrong(name, part, says, *edits, fair=(), also=()):
    return Overlay(name, edits, part, (says,) if isinstance(says, str) else says, fair, tuple(also))


def right(name, *edits):
    return Overlay(name, edits)


def replace(file, old, new):
    def edit(package):
        text = (package / file).read_text(encoding="utf-8")
        assert text.count(old) == 1, f"{old!r} is in {file} {text.count(old)} times"
        (package / file).write_text(text.replace(old, new), encoding="utf-8")

    return edit


def append(file, code):
    def edit(package):
        with (package / file).open("a", encoding="utf-8") as source:
            source.write("\n\n" + textwrap.dedent(code))

    return edit


def write(file, contents):
    data = contents if isinstance(contents, bytes) else textwrap.dedent(contents).encode()
    return lambda package: (package / file).write_bytes(data)


def delete(file):
    return lambda package: shutil.rmtree(package / file) if (package / file).is_dir() else (package / file).unlink()


def lay(edits, package, assignment="language"):
    """Make `package` the reference solution of one assignment, with the edits."""
    others = {path.parent.name for path in ROOT.glob("homework/*/__main__.py")} - {assignment}
    shutil.copytree(ROOT / "homework", package, ignore=shutil.ignore_patterns("__pycache__", *others))
    for edit in edits:
        edit(package)
    return package


def module_of(assignment):
    return importlib.import_module(f"{__name__}.{assignment}")
