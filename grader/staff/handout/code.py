"""The handout's code: homework/ with stubs, and as much of seqlab and the grader as a student needs."""

import ast
import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from seqlab.data import read_text

from ... import assignments
from ...course import Course
from .. import StaffError
from ..assignment_setup import CHECKOUT, AssignmentSetup, load_setup
from .markers import Stripped, strip

HOMEWORK, LIBRARY, GRADER = CHECKOUT / "homework", CHECKOUT / "seqlab", CHECKOUT / "grader"
ASSETS = (".json", ".csv", ".npz", ".j2", ".jinja", ".html", ".css", ".js")  # so that no stray backup or note goes out
# The real builders would give a student the whole corpus, with the hidden items in it.
NO_BUILDER = '''"""The data comes with the handout, so nothing is built."""

from seqlab.data import DataError


def build(*_: object) -> None:
    raise DataError("the data for {name} is missing: run this in the handout's top folder, or unzip data/ again")
'''


@dataclass
class Code:
    files: dict[str, str | Path] = field(default_factory=dict)  # by path in the handout
    stubs: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # assignment -> file -> functions to write
    marked: dict[str, Stripped] = field(default_factory=dict)  # every file of the reference, handed out or not
    owners: dict[str, str] = field(default_factory=dict)  # by path: the assignment, unless the file is shared


def collect_code(setups: list[AssignmentSetup], course: Course) -> Code:
    code = Code({"bundle.py": read_text(CHECKOUT / "bundle.py")}, {setup.name: {} for setup in setups})
    _add_homework(code, setups, course)
    _add_grader(code, setups)
    _add_library(code, setups)
    named = {label: _assignment_in(Path(label)) for label in code.files if not label.startswith("homework/")}
    code.owners |= {label: name for label, name in named.items() if name in code.stubs}
    return code


def _add_homework(code: Code, setups: list[AssignmentSetup], course: Course) -> None:
    chosen = {setup.name: setup for setup in setups}
    # Any subpackage with a command is an assignment, even one that the grader doesn't know yet.
    owners = {path: main.parent.name for main in HOMEWORK.glob("*/__main__.py") for path in main.parent.rglob("*.py")}
    for name in assignments.available():
        if name in chosen or (assignments.HOME / name / "staff.py").is_file():
            owners |= {path: name for pattern in load_setup(name).homework for path in HOMEWORK.glob(pattern)}
    for path in sorted({*HOMEWORK.rglob("*.py"), *owners}):
        owner, label = owners.get(path), path.relative_to(CHECKOUT).as_posix()
        is_wanted = owner is None or owner in chosen
        code.owners |= {label: owner} if owner in chosen else {}
        if path.suffix != ".py":
            code.files |= {label: path} if is_wanted else {}
            continue
        stripped = code.marked[label] = _strip(path, label, chosen.get(owner or ""), course)
        if stripped.stubs and owner is None:
            raise StaffError(f"{label} has a solution block, but belongs to no assignment")
        if is_wanted:
            code.files[label] = stripped.text
        if owner in chosen and stripped.stubs:
            code.stubs[owner][label] = list(dict.fromkeys(stripped.stubs))


def _strip(path: Path, label: str, setup: AssignmentSetup | None, course: Course) -> Stripped:
    def is_given(function: str) -> bool:
        return setup is not None and setup.part_of(path, function) in course.of(setup.name).given

    return strip(read_text(path), label, is_given)


def _add_grader(code: Code, setups: list[AssignmentSetup]) -> None:
    modules = {path for path in GRADER.rglob("*.py") if not path.is_relative_to(GRADER / "staff")}
    builders = set(assignments.HOME.glob("*/builtin.py"))
    folders = [assignments.HOME / setup.name for setup in setups]
    core = {path for path in modules if assignments.HOME not in path.parent.parents}
    needed = core - _imported_from(builders, set())  # what both sides use is imported again from here
    for setup, folder in zip(setups, folders, strict=True):
        patterns = ["__init__", "rubric", "checks*", "probes", *setup.tools]
        needed |= {path for pattern in patterns for path in folder.glob(f"{pattern}.py")}
    for path in sorted(_imported_from(needed, builders) & modules):
        label = path.relative_to(CHECKOUT).as_posix()
        if path in builders:
            code.files[label] = NO_BUILDER.format(name=path.parent.name)
        else:
            code.files[label] = read_text(path)
    for folder in {*folders, *(path.parent for path in core)}:
        for path in folder.rglob("*") if folder not in (GRADER, assignments.HOME) else folder.iterdir():
            if path.suffix in ASSETS:
                code.files[path.relative_to(CHECKOUT).as_posix()] = path


def _add_library(code: Code, setups: list[AssignmentSetup]) -> None:
    """All of it, but for what only other assignments need."""
    wanted = {None, *(setup.name for setup in setups)}
    own = {path for path in LIBRARY.rglob("*.*") if _assignment_in(path.relative_to(CHECKOUT)) in wanted}
    users = {CHECKOUT / label for label in code.files}
    users |= own - _imported_from(set(HOMEWORK.rglob("*.py")) - users, set())  # what ours use too is imported again
    closed = {path for path in users if path.suffix != ".py" or path.name == "builtin.py"}
    for path in sorted(_imported_from(users, closed)):
        if path.is_relative_to(LIBRARY) and path.suffix in (".py", *ASSETS):
            code.files[path.relative_to(CHECKOUT).as_posix()] = read_text(path) if path.suffix == ".py" else path


def _assignment_in(path: Path) -> str | None:
    """The assignment that a file, or a folder above it, is named after."""
    return next((name for name in path.with_suffix("").parts if (assignments.HOME / name / "rubric.py").exists()), None)


def _imported_from(roots: Iterable[Path], closed: set[Path]) -> set[Path]:
    """`roots`, and the modules of the grader and seqlab that they lead to, without looking into the `closed` ones."""
    waiting, seen = list(roots), set[Path]()
    while waiting:
        if (path := waiting.pop()) not in seen:
            seen.add(path)
            waiting += [] if path in closed else _imports(path)
    return seen


@functools.cache
def _imports(path: Path) -> list[Path]:
    found = []
    for node in ast.walk(ast.parse(read_text(path))):
        if isinstance(node, ast.ImportFrom):
            home = path.relative_to(CHECKOUT).parts[: -node.level] if node.level else ()
            found += [(*home, *f"{node.module or ''}.{alias.name}".strip(".").split(".")) for alias in node.names]
        elif isinstance(node, ast.Import):
            found += [tuple(alias.name.split(".")) for alias in node.names]
    ours = [parts for parts in found if parts[0] in (GRADER.name, LIBRARY.name)]
    stems = {"/".join(parts[: depth + 1]) for parts in ours for depth in range(len(parts))}
    files = (CHECKOUT / (stem + ending) for stem in stems for ending in (".py", "/__init__.py"))
    return [file for file in files if file.is_file()]
