"""Copies of files that are about to be replaced. They are zips, so that no tool takes them for the work itself."""

import io
import time
import zipfile
from itertools import count
from pathlib import Path

from ..files import write_whole

BACKUPS = "backups"


def back_up(folder: Path, paths: list[str]) -> Path | None:
    """A new zip in backups/ with those of these files that exist."""
    if not (present := [path for path in paths if (folder / path).is_file()]):
        return None
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in present:
            archive.write(folder / path, path)
    names = (folder / BACKUPS / f"{time.strftime('%Y%m%d-%H%M%S')}-{number}.zip" for number in count(1))
    backup = next(name for name in names if not name.exists())
    write_whole(backup, buffer.getvalue())
    return backup
