"""Writing files that are never seen half-written, and telling whether files have changed."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Make an OSError of this block name `path`. That of a full disk names no file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


def write(path: Path, contents: str | bytes) -> None:
    """Write `path`, all or nothing."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    with naming(path):
        try:
            partial.write_bytes(contents.encode() if isinstance(contents, str) else contents)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def append(path: Path, contents: str | bytes) -> None:
    with naming(path), path.open("ab") as file:
        file.write(contents.encode(errors="replace") if isinstance(contents, str) else contents)


def fingerprint(files: Iterable[Path]) -> str:
    """A short hash of the files' contents, whatever their names, order and line endings."""
    digests = sorted(hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).digest() for path in files)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]
