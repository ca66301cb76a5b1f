"""What students read: the README, the task sheets, the form for written answers, and the requirements."""

import configparser
import re
import shlex
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from seqlab.data import read_text

from ... import assignments
from ...checking import Assignment, Ramp
from ...course import IMPORT_GATE, AssignmentSettings
from ...sandbox.libraries import LIBRARIES
from ...sandbox.policy import MB, Limits
from .. import StaffError
from ..assignment_setup import CHECKOUT, AssignmentSetup, load_setup
from ..places import targets_of

DOCS = CHECKOUT / "docs"
RUBRIC = re.compile(r"<!-- BEGIN RUBRIC -->.*?<!-- END RUBRIC -->", re.S)
LINK = re.compile(r"!?\[([^\]\n]*)\]\((?!\w+:|#)([^)#\s]+)(#[^)\s]*)?\)")  # to another file

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


@dataclass(frozen=True)
class HandoutAssignment:
    """One assignment, as this handout has it."""

    assignment: Assignment  # with the course's points, and without the given parts
    setup: AssignmentSetup
    terms: AssignmentSettings
    data: Path
    stubs: dict[str, list[str]]  # by file

    @property
    def name(self) -> str:
        return self.assignment.name

    @property
    def data_folder(self) -> str:
        """Where its data lies in the handout."""
        return "data/" if self.assignment.flat else f"data/{self.name}/"

    @property
    def readable(self) -> list[str]:
        """The data files that a submission finds while it is graded."""
        return [self.data_folder + name for name in self.assignment.public_files(self.data)]

    @property
    def sheet(self) -> str:
        return f"docs/assignments/{self.name}.md"

    @property
    def recipe(self) -> str:
        """The flags to train with."""
        return shlex.join(self.setup.flags())

    @property
    def targets(self) -> dict[str, Ramp]:
        return targets_of(self.setup.name, self.data)

    @property
    def forbids_imports(self) -> bool:
        return any(check.name == IMPORT_GATE for part in self.assignment.parts for check in part.checks)

    @property
    def questions(self) -> list[str]:
        """The numbered items under the sheet's heading "Written questions"."""
        sheet = read_text(CHECKOUT / self.sheet)
        section = re.search(r"^#+ [^\n]*questions\n(.*?)(?=^#+ |\Z)", sheet, re.S | re.M | re.I)
        items = re.findall(r"^\d+\. (.*(?:\n+ .*)*)", section[1] if section else "", re.M)
        return [textwrap.fill(" ".join(item.split()), 110, break_on_hyphens=False) for item in items]


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.j2").render(values)


def sheets(units: list[HandoutAssignment], honour_code: str) -> dict[str, str | Path]:
    """The task sheets, and the pages and pictures that they link to."""
    texts = {}
    for unit in units:
        text, table = read_text(CHECKOUT / unit.sheet), render("rubric.md", unit=unit).rstrip()
        if len(around := RUBRIC.split(text)) != 2:
            raise StaffError(f"{unit.sheet} needs the lines <!-- BEGIN RUBRIC --> and <!-- END RUBRIC -->, once")
        rules = render("rules.md", unit=unit, honour_code=honour_code, libraries=LIBRARIES, memory=Limits.memory // MB)
        texts[CHECKOUT / unit.sheet] = f"{table.join(around).rstrip()}\n\n{rules}"
    linked = {_target(sheet, link) for sheet, text in texts.items() for link in LINK.finditer(text)}
    linked = {path for path in linked if path.is_file() and _may_go_out(path)}
    texts |= {path: read_text(path) for path in linked if path.suffix == ".md"}
    files: dict[Path, str | Path] = {path: path for path in linked}
    files |= {path: _unlinked(path, text, {*texts, *linked}) for path, text in texts.items()}
    return {path.relative_to(CHECKOUT).as_posix(): contents for path, contents in files.items()}


def _target(page: Path, link: re.Match[str]) -> Path:
    return (page.parent / link[2]).resolve()


def _may_go_out(path: Path) -> bool:
    """No answer key, and no sheet but the chosen ones."""
    is_sheet = path.parent == DOCS / "assignments" and path.suffix == ".md"
    return path.is_relative_to(DOCS) and not path.is_relative_to(DOCS / "answers") and not is_sheet


def _unlinked(page: Path, text: str, present: set[Path]) -> str:
    """`text` with only the words of each link to a file of ours that the handout doesn't hold."""

    def redirected(link: re.Match[str]) -> str:
        return link[1] if _target(page, link).exists() and _target(page, link) not in present else link[0]

    return LINK.sub(redirected, text)


def requirements(setups: Iterable[AssignmentSetup]) -> str:
    """What setup.cfg installs for a student, without the libraries that only other assignments need."""
    config = configparser.ConfigParser()
    config.read_string(read_text(CHECKOUT / "setup.cfg"))
    for_students = _by_name(config["options"]["install_requires"])
    known = _by_name("\n".join(config["options.extras_require"].values())) | for_students
    everyone = [load_setup(path.parent.name) for path in assignments.HOME.glob("*/staff.py")]
    common = for_students.keys() - {name for setup in everyone for name in setup.requirements}
    names = common | {name for setup in setups for name in setup.requirements}
    return "".join(sorted(f"{known.get(name, name)}\n" for name in names))


def _by_name(requirements: str) -> dict[str, str]:
    return {re.split(r"[^\w.-]", line)[0].lower(): line for line in requirements.splitlines() if line}
