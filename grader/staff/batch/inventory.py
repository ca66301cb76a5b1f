"""Accounts for every file of the download, and keeps a copy of those that were handed in but not graded."""

import shutil
from pathlib import Path

from ...submission.layout import MAX_ZIP_BYTES
from ..gradebook.sheet import write_sheet
from .cohort import Work
from .intake import Intake
from .store import harmless_name
from .uploads import Upload


def take_stock(out: Path, intake: Intake) -> None:
    rows = [(file.name, "", "not from a student") for file in intake.download.bookkeeping]
    rows += [(file.name, "", "unassigned") for file in intake.download.unassigned]
    for key, upload in intake.uploads.items():
        work = intake.cohort.works[key]
        roles = {"counts": upload.files, "earlier zip": upload.earlier, "attached": upload.others}
        rows += [(file.name, work.id, role) for role, files in roles.items() for file in files]
        _attach(out, work, upload)
    write_sheet(out / "files.csv", [("file", "id", "role"), *sorted(rows)])


def _attach(out: Path, work: Work, upload: Upload) -> None:
    folder = out / "files" / work.key
    shutil.rmtree(folder, ignore_errors=True)
    for number, file in enumerate([*upload.others, *upload.earlier], 1):
        path = folder / f"{number}-{harmless_name(file.basename)}"
        folder.mkdir(parents=True, exist_ok=True)
        try:
            if file.size > MAX_ZIP_BYTES:
                raise OSError("it is too large")
            file.copy_to(path)
            work.attached.append(f"files/{work.key}/{path.name}")
        except OSError as error:
            work.notes.append(f"{file.basename} is not attached: {error}")
