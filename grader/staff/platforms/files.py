"""The files of a download, a folder or a zip, read where they lie."""

import io
import os
import re
import shutil
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from .. import StaffError, versions

MAX_FILES = 200_000
BUNDLES = (".zip", ".tar.gz", ".tgz", ".tar", ".gz")  # a platform may number a second upload: a.tar-1.gz
NOTEBOOK = ".ipynb"
SYSTEM_FILE = re.compile(r"(^|/)(__MACOSX/|\.git/|(\._[^/]*|\.DS_Store|Thumbs\.db|desktop\.ini)$)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class File:
    name: str  # from the top of the download, with forward slashes
    size: int
    modified: tuple[int, ...]
    opener: Callable[[], IO[bytes]]

    @property
    def basename(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def is_zip(self) -> bool:
        return self.name.lower().endswith(".zip")

    @property
    def is_bundle(self) -> bool:
        """Whether it can hold a whole submission."""
        return self.name.lower().endswith(BUNDLES)

    @property
    def is_work(self) -> bool:
        return self.is_bundle or self.name.lower().endswith((".py", NOTEBOOK))

    @property
    def is_folder(self) -> bool:
        """Only empty ones are listed. Their names end with a slash."""
        return self.name.endswith("/")

    @property
    def is_junk(self) -> bool:
        """Whether a system left it here. A leading dot alone proves nothing: it stands for a missing first name."""
        return bool(SYSTEM_FILE.search(self.name))

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Raises OSError if the download is damaged here, which is no fault of the student's."""
        try:
            with self.opener() as stream:
                yield stream
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise OSError(f"the download is damaged or encrypted, so fetch it again: {error}") from None

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    def text(self, limit: int) -> str:
        """The start of a file that the platform wrote."""
        with self.open() as stream:
            return io.TextIOWrapper(stream, "utf-8-sig", errors="replace").read(limit)

    def digest(self) -> str:
        with self.open() as stream:
            return versions.digest(stream)

    def copy_to(self, path: Path) -> None:
        with self.open() as stream, path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)


@contextmanager
def open_files(path: Path, skip: Path | None = None) -> Iterator[list[File]]:
    """The files in `path`, by name, but for those under `skip`. They can be read until the block ends."""
    if path.is_dir():
        yield _listed(path, _walk(path.resolve(), skip and skip.resolve()))
        return
    if not path.is_file():
        raise StaffError(f"there is no folder or zip at {path}")
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise StaffError(f"{path} is not a zip, or is cut off: download it again") from None
    with archive:
        yield _listed(path, _entries(archive))


def _listed(path: Path, files: Iterator[File]) -> list[File]:
    found = sorted(islice(files, MAX_FILES + 1), key=lambda file: file.name)
    if len(found) > MAX_FILES:
        raise StaffError(f"{path} holds more than {MAX_FILES:,} files: give the platform's download itself")
    return found


def _entries(archive: zipfile.ZipFile) -> Iterator[File]:
    entries = {entry: entry.filename.replace("\\", "/").removeprefix("./").lstrip("/") for entry in archive.infolist()}
    parents = {name.rstrip("/").rpartition("/")[0] + "/" for name in entries.values()}
    for entry, name in entries.items():
        if name and name not in parents:
            yield File(name, entry.file_size, entry.date_time, partial(archive.open, entry))


def _walk(top: Path, skip: Path | None) -> Iterator[File]:
    def fail(error: OSError) -> None:
        raise error

    def named(path: Path) -> str:
        """An unzipping tool may have left accents that are not UTF-8."""
        return os.fsencode(path.relative_to(top).as_posix()).decode(errors="backslashreplace")

    for folder, folders, names in os.walk(top, onerror=fail):
        folders[:] = [name for name in folders if Path(folder, name) != skip]
        if not (folders or names) and Path(folder) != top:
            yield File(f"{named(Path(folder))}/", 0, (), io.BytesIO)
        for path in (Path(folder, name) for name in names):
            if path.is_file():
                status = path.stat()
                opener = partial(io.FileIO, path)
                yield File(named(path), status.st_size, time.gmtime(status.st_mtime)[:6], opener)
