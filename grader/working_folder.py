"""A child's world: a working folder with the submission as homework/ and the public files as data/."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from seqlab.data import DataError

from .checking import Assignment
from .datasets.folders import DataFolder
from .sandbox.policy import Limits, Policy, import_path, library_access
from .settings import Settings

PACKAGE = "homework"
VARIANT = "tuned"  # a folder of this name is graded together with the PACKAGE beside it, which it is built on


@dataclass(frozen=True)
class WorkingFolder:
    folder: Path
    workspace: Path  # where its scratch folders go
    readable: list[str]
    listable: list[str]
    settings: Settings

    def policy(self, scratch: Path, limits: Limits) -> Policy:
        settings = self.settings
        if settings.user:
            shutil.chown(scratch, settings.user)
        path = [str(entry) for entry in import_path()]
        return Policy(
            str(self.folder), str(scratch), self.readable, self.listable, path, limits,
            list(settings.kernel), settings.user, settings.debug,
        )  # fmt: skip


def lay_out(
    workspace: Path,
    assignment: Assignment,
    data: DataFolder,
    settings: Settings,
    data_packages: set[str],
    unreadable: list[Path],
) -> WorkingFolder:
    """Each assignment has its own, since one's training text may hold another's answers."""
    folder = workspace / "assignments" / assignment.name
    for package in (PACKAGE, VARIANT):
        if (workspace / package).is_dir():
            shutil.copytree(workspace / package, folder / package, copy_function=os.link)
    with suppress(DataError):  # the checks that need the data will say so
        public = folder / "data" / ("" if assignment.flat else assignment.name)
        for name, path in assignment.public_files(data.require()).items():
            if path.is_file():
                (public / name).parent.mkdir(parents=True, exist_ok=True)
                if not settings.user:  # for that user the modes are changed, which must not reach the original
                    with suppress(OSError):
                        os.link(path.resolve(), public / name)
                if not (public / name).exists():
                    shutil.copyfile(path, public / name)
    if settings.user:  # that user may pass through to the folder and read it, whatever our umask is
        workspace.chmod(0o711)
        for path in (folder.parent, folder, *folder.rglob("*")):
            path.chmod(0o755 if path.is_dir() else 0o644)
    return WorkingFolder(
        folder, workspace, *library_access(data_packages, [*unreadable, data.path, workspace.parent]), settings
    )
