"""Makes one file to grade out of what counts, so that loose files meet the same limits and checks as a bundle."""

import io
import tempfile
import zipfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import IO

from ... import assignments
from ...submission import SubmissionError, layout, open_submission
from .. import versions
from ..loose import lay_over
from ..platforms import File
from .store import file_name
from .uploads import Upload


def as_one_file(upload: Upload, starter: Path, names: Sequence[str]) -> File:
    """Opening it raises SubmissionError if the loose files can't be used."""
    if upload.bundle and not upload.loose:
        return upload.bundle
    return File("your files.zip", sum(file.size for file in upload.files), (), partial(_zipped, upload, starter, names))


def _zipped(upload: Upload, starter: Path, names: Sequence[str]) -> IO[bytes]:
    """The same bytes for the same files."""
    if len(upload.loose) > layout.MAX_PACKAGE_FILES:
        raise SubmissionError(f"{len(upload.loose):,} files were handed in; the limit is {layout.MAX_PACKAGE_FILES:,}")
    if any("/" in name for name in upload.loose):  # a whole folder, which has its own layout
        return zip_of({name: file.read() for name, file in upload.loose.items()})
    with tempfile.TemporaryDirectory(prefix="seqlab-") as temporary:
        package, copies = Path(temporary, "homework"), {}
        if upload.bundle:
            upload.bundle.copy_to(path := Path(temporary, file_name(upload.bundle.basename)))
            open_submission(path, assignments.markers(), package)
        for number, (name, file) in enumerate(upload.loose.items()):
            file.copy_to(path := Path(temporary, str(number)))
            copies[file_name(name)] = path
        lay_over(package, copies, starter, names)
        return zip_of({f"homework/{name}": path.read_bytes() for name, path in versions.files_under(package).items()})


def zip_of(files: dict[str, bytes]) -> IO[bytes]:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, contents in sorted(files.items()):
            archive.writestr(zipfile.ZipInfo(name), contents, zipfile.ZIP_DEFLATED)
    buffer.seek(0)
    return buffer
