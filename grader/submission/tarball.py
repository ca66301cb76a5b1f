"""A submission that is a tar archive. It is packed again as a zip, and so meets the same limits and checks."""

import gzip
import io
import shutil
import stat
import tarfile
import zipfile
import zlib
from pathlib import Path
from typing import IO, cast

from . import layout
from .archive import CURE, TOO_MANY
from .layout import MB, SubmissionError

PIECE = 16_384  # bytes read at a time. No header is longer, but tarfile would read whatever one declares
MAX_HEADER_BYTES = 2_048 * layout.MAX_ENTRIES


class Rationed(io.RawIOBase):
    """Gives out only `room` more bytes, a piece at a time, and never goes back."""

    def __init__(self, stream: io.BufferedIOBase) -> None:
        self._stream, self.room = stream, MAX_HEADER_BYTES

    def read(self, size: int | None = -1, /) -> bytes:
        if size is None or not 0 <= size <= min(PIECE, self.room):
            raise tarfile.TarError
        self.room -= size
        return self._stream.read(size)

    def tell(self) -> int:
        return self._stream.tell()

    def seek(self, offset: int, whence: int = 0, /) -> int:
        if not 0 <= (skipped := offset - self.tell()) <= self.room:
            raise tarfile.TarError
        self.room -= skipped
        return self._stream.seek(offset)


def is_tar(path: Path) -> bool:
    """By its contents, since a browser may have unpacked a .tar.gz without renaming it."""
    with path.open("rb") as file:
        start = file.read(512)
    return start.startswith(b"\x1f\x8b") or (start[257:262] == b"ustar" and not start.startswith(b"PK"))


def repack(path: Path, target: Path) -> None:
    layout.check_size(path.name, {(path.name,): path.stat().st_size}, layout.MAX_ZIP_BYTES, "packed")
    with path.open("rb") as file, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        source = Rationed(gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file)
        try:
            with tarfile.open(fileobj=cast(IO[bytes], source), mode="r:", errors="replace") as tar:
                _copy(tar, source, archive, path.name)
        except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, IndexError, RecursionError):
            raise SubmissionError(f"{path.name} is damaged or cut off, or is no tar archive: {CURE}") from None


def _copy(tar: tarfile.TarFile, source: Rationed, archive: zipfile.ZipFile, label: str) -> None:
    total = 0
    for count, member in enumerate(tar, 1):
        if count > layout.MAX_ENTRIES:
            raise SubmissionError(f"{label} {TOO_MANY}")
        if (total := total + abs(member.size)) > layout.MAX_UNPACKED_BYTES:
            raise SubmissionError(
                f"{label} is over the limit of {layout.MAX_UNPACKED_BYTES // MB:,} MB unpacked: {CURE}"
            )
        if member.isdir():
            continue
        source.room += member.size
        entry = zipfile.ZipInfo(member.name)
        entry.compress_type = zipfile.ZIP_DEFLATED
        entry.external_attr = (stat.S_IFREG if member.isfile() else stat.S_IFLNK) << 16
        parts = [part for part in member.name.split("/") if part != "."]
        is_wanted = member.isfile() and not (any(map(layout.is_junk, parts)) or member.name.endswith(layout.LEFT_OUT))
        with archive.open(entry, "w") as copy:
            if is_wanted and (contents := tar.extractfile(member)):
                shutil.copyfileobj(contents, copy, PIECE)
