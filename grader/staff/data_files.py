"""An assignment's data as a list of files, to be fingerprinted or carried to another machine."""

import os
from collections.abc import Iterable
from pathlib import Path

from .. import assignments
from ..checking import Assignment
from ..datasets.folders import HIDDEN, find, locate
from ..submission.layout import is_junk
from . import StaffError

MAX_BYTES = 2_000_000_000
MAX_FILES = 5_000


def data_files(assignment: Assignment, root: Path) -> dict[str, Path]:
    """Each file by its name under a new root, where it grades as it does under this one."""
    data = locate(assignment, root)
    folder = data.require()
    others = assignments.available() if folder == root else []
    files, size = {}, 0
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not is_junk(name) and not (parent == str(root) and name in others)]
        for path in (Path(parent, name) for name in names if not is_junk(name) and name != "README.md"):
            files[f"{assignment.name}/{path.relative_to(folder).as_posix()}"] = path
            size += path.stat().st_size
            if size > MAX_BYTES or len(files) > MAX_FILES:
                raise StaffError(f"{folder} holds over {MAX_FILES:,} files or 2 GB: give a folder with only the data")
    for name, path in assignment.public_files(folder).items():  # one may be borrowed from the built-in data
        if path.is_file() and path not in files.values():
            files.setdefault(f"{assignment.name}/{name}", path)
    if data.hidden_seed is not None:
        files.setdefault(f"{assignment.name}/{HIDDEN}", root / HIDDEN)
    return dict(sorted(files.items()))


def all_data_files(names: Iterable[str], root: Path) -> dict[str, Path]:
    return {name: path for each in names for name, path in data_files(assignments.load(each), root).items()}


def with_data(root: Path) -> list[str]:
    """The assignments that `root` holds data for, in the course's order."""
    if not root.is_dir():
        raise StaffError(f"there is no data folder {root}")
    if names := [each.name for each in assignments.load_all() if find(each, root)]:
        return names
    raise StaffError(f"{root} holds no assignment's data")
