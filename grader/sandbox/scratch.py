"""A child's private temporary folder. The child decides what is in it, so nothing about it is assumed."""

import itertools
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from .policy import MB, Limits


class Scratch:
    def __init__(self, parent: Path, limits: Limits) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="scratch-", dir=parent))
        self._limits = limits

    def overdrawn(self) -> str | None:
        limits, folders, size, count = self._limits, [str(self.path)], 0, 0
        while folders and size <= limits.scratch and count <= limits.scratch_files:
            try:
                with os.scandir(folders.pop()) as entries:
                    for entry in itertools.islice(entries, limits.scratch_files + 1):
                        count, size = count + 1, size + entry.stat(follow_symlinks=False).st_size
                        folders += [entry.path] * entry.is_dir(follow_symlinks=False)
            except (FileNotFoundError, NotADirectoryError):  # the child has just removed it
                continue
            except OSError:  # a folder that we can't look into could hold anything
                count = limits.scratch_files + 1
        if size > limits.scratch or count > limits.scratch_files:
            return f"it hit the limit on temporary files ({limits.scratch // MB} MB, {limits.scratch_files} files)"
        return None

    def remove(self) -> None:
        """shutil.rmtree recurses, and would fail on folders nested thousands deep. This lifts each to the top."""
        folders, numbers = [self.path], itertools.count()
        lifted = f"{self.path.name}-lifted-"
        while folders:
            folder = folders.pop()
            with suppress(OSError):
                for entry in list(os.scandir(folder)):
                    if entry.is_dir(follow_symlinks=False):
                        os.chmod(entry.path, 0o700)
                        folders.append(Path(entry.path).rename(self.path.with_name(f"{lifted}{next(numbers)}")))
                    else:
                        os.unlink(entry.path)
                folder.rmdir()
