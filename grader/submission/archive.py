"""A submission that is a zip. Nothing in it is believed: not its names, its sizes or its format."""

import errno
import io
import re
import shutil
import stat
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import IO

from . import layout
from .layout import MB, Name, SubmissionError
from .notebook import stand_alone, unpack_notebooks

MAX_LISTING_BYTES = 5 * MB
CURE = "run bundle.py again and hand in the zip that it makes"
OTHER_FORMATS = {
    b"Rar!": "a RAR archive",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"%PDF": "a PDF",
    b"{": "JSON",
    b"<": "a web page",
    b"version https://git-lfs": "a Git LFS pointer",
}
TOO_MANY = f"holds more than {layout.MAX_ENTRIES:,} files: {CURE}"


class ModestFile(io.FileIO):
    """zipfile reads the whole list of entries at once, and builds an object for each. This stops a huge one early."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > MAX_LISTING_BYTES:
            raise SubmissionError(f"{Path(str(self.name)).name} {TOO_MANY}")
        return super().read(size)


def unpack_zip(path: Path, markers: Collection[str], destination: Path) -> None:
    label = path.name
    if (size := path.stat().st_size) > layout.MAX_ZIP_BYTES:
        raise SubmissionError(f"{label} is {size // MB:,} MB, over the limit of {layout.MAX_ZIP_BYTES // MB}: {CURE}")
    with ModestFile(path) as file:
        try:
            with zipfile.ZipFile(file) as archive:
                _unpack(archive, label, markers, destination)
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError, NotImplementedError):
            file.seek(0)
            raise SubmissionError(f"{label} {_what_is_it(file.read(64))}: {CURE}") from None
        except OSError as error:
            if error.errno in (errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.EINVAL):
                raise SubmissionError(f"{label} is damaged, or its file names clash or are too long: {CURE}") from None
            raise


def _unpack(archive: zipfile.ZipFile, label: str, markers: Collection[str], destination: Path) -> None:
    entries = _entries(archive, label)

    def opened(name: Name) -> IO[bytes]:
        entry = entries[name]
        if entry.flag_bits & 1:
            raise SubmissionError(f"{label} is encrypted: {CURE}, with no password")
        if stat.S_ISLNK(entry.external_attr >> 16):
            raise layout.refuse_link(label, name)
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others inflate without bound
            raise SubmissionError(f"{label} uses an unusual kind of compression: {CURE}")
        return archive.open(entry)

    if stand_alone(entries):
        sizes = {name: entry.file_size for name, entry in entries.items()}
        return unpack_notebooks(label, sizes, opened, markers, destination)
    package = layout.find_package(label, entries, markers, lambda name: entries[name].CRC)
    chosen = {short: entries[name] for short, name in package.items()}
    zipped = {short: entry.compress_size for short, entry in chosen.items()}
    unpacked = {short: entry.file_size for short, entry in chosen.items()}
    layout.check_size(f"the package in {label}", zipped, layout.MAX_PACKAGE_ZIPPED, "zipped")
    layout.check_size(f"the package in {label}", unpacked, layout.MAX_PACKAGE_BYTES, "unpacked")
    for short in chosen:
        target = destination.joinpath(*short)
        target.parent.mkdir(parents=True, exist_ok=True)
        with opened(package[short]) as source, target.open("xb") as copy:
            shutil.copyfileobj(source, copy)  # zipfile stops at the size that the entry declares


def _entries(archive: zipfile.ZipFile, label: str) -> dict[Name, zipfile.ZipInfo]:
    """The files that are not junk. Of two with one name the later counts, as it does for unzip."""
    if len(archive.infolist()) > layout.MAX_ENTRIES:
        raise SubmissionError(f"{label} {TOO_MANY}")
    files = {}
    for entry in archive.infolist():
        text = entry.filename.replace("\\", "/")
        name = tuple(part for part in text.split("/") if part not in ("", "."))
        if name and (".." in name or text.startswith("/") or any(re.match("[A-Za-z]:", part) for part in name)):
            raise SubmissionError(f"{label} holds a path that leaves its folder, {text[:100]}: {CURE}")
        if len(name) > layout.MAX_DEPTH:
            raise SubmissionError(f"{label} holds a path more than {layout.MAX_DEPTH} folders deep: {CURE}")
        if name and not text.endswith("/"):
            files[name] = entry
    layout.check_size(label, {name: files[name].file_size for name in files}, layout.MAX_UNPACKED_BYTES, "unpacked")
    return {name: entry for name, entry in files.items() if not any(map(layout.is_junk, name))}


def _what_is_it(start: bytes) -> str:
    if not start:
        return "is empty (0 bytes)"
    if start.startswith(b"PK"):
        return "is damaged or cut off"
    start = start.removeprefix(b"\xef\xbb\xbf").lstrip()
    kind = next((kind for magic, kind in OTHER_FORMATS.items() if start.startswith(magic)), None)
    return f"is {kind}, not a zip" if kind else "is not a zip"
