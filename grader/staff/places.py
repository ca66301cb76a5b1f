"""Where the staff commands keep their work, and how each finds what another has made."""

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import assignments
from ..checking import Assignment, Ramp
from ..datasets.folders import BUILT_IN, DataFolder, is_built_in, locate
from ..update import UpdateError
from ..update.manifest import MANIFEST, Manifest
from . import StaffError
from .assignment_setup import CHECKOUT, AssignmentSetup

COURSE = Path("course")
# Inside it:
PUBLIC, HIDDEN, SECRET = "public", "hidden", "secret"
HISTORY, HANDOUTS, KEYS = "history", "handouts", "answers"
CALIBRATIONS = Path("log", "calibration")


@dataclass(frozen=True, order=True)
class Issued:
    """A handout that this course has made."""

    made: str  # in UTC, as ISO 8601
    version: str
    homework: Path  # its starter code


def issued(name: str, course: Path = COURSE) -> list[Issued]:
    """The handouts that hold this assignment, oldest first."""
    found = []
    for path in (course / HANDOUTS).glob(f"[!.]*/{MANIFEST}"):
        try:
            record = Manifest.parse(path.read_bytes(), str(path))
        except UpdateError as error:
            raise StaffError(str(error)) from None
        if name in record.versions:
            found.append(Issued(record.made[record.latest], record.latest, path.with_name("homework")))
    return sorted(found)


def students_data(root: Path | None, names: Sequence[str]) -> dict[Assignment, Path]:
    """The named assignments, or all that have data under `root`, each with its folder. Hidden data is refused."""
    root = root or (COURSE / PUBLIC if (COURSE / PUBLIC).is_dir() else BUILT_IN)
    if not (is_built_in(root) or root.is_dir()):
        raise StaffError(f"there is no data folder {root}")
    found: dict[Assignment, DataFolder] = {each: locate(each, root) for each in assignments.load_all(names)}
    if not (names or is_built_in(root)):
        found = {each: data for each, data in found.items() if not data.problem}
    if not found:
        inner = f": give {root / PUBLIC}" if (root / PUBLIC).is_dir() else ""
        raise StaffError(f"{root} holds no data for any assignment{inner}")
    for each, data in found.items():
        if data.hidden_seed is not None:
            raise StaffError(f"{data.path} is hidden data: give the students' data, such as {COURSE / PUBLIC}")
        if data.problem and root.name == PUBLIC:
            raise StaffError(f"{data.problem}: make it with `python -m grader.staff data -a {each.name}`")
    return {each: data.require() for each, data in found.items()}


def hidden_twin(folder: Path) -> Path | None:
    """The hidden folder that `data` made together with this public one."""
    folder = folder.resolve()
    twin = folder.parent.parent / HIDDEN / folder.name
    return twin if folder.parent.name == PUBLIC and twin.is_dir() else None


def targets_of(name: str, folder: Path) -> dict[str, Ramp]:
    """The targets that hold for an assignment on this data: the folder's own, or else the rubric's."""
    ramps, choose = (assignment := assignments.load(name)).ramps, assignment.choose_targets
    found = DataFolder(folder, ramps=ramps, choose=choose).targets()
    own = {metric: Ramp(*ends, ramps[metric].log) for metric, ends in found.items()}
    return own if choose and own else ramps | own


def calibration_folder(setup: AssignmentSetup, folder: Path) -> Path:
    """Where `calibrate` keeps its runs on this data, and the best of their weights."""
    digest = hashlib.sha256()
    for _, path in sorted(setup.files(folder).items()):
        digest.update(path.read_bytes())
    return CALIBRATIONS / f"{setup.name}-{digest.hexdigest()[:12]}"


def copy_reference(destination: Path) -> Path:
    """A copy of the reference solution, whose weights may be replaced."""
    shutil.copytree(CHECKOUT / "homework", destination / "homework", ignore=shutil.ignore_patterns("__pycache__"))
    return destination / "homework"
