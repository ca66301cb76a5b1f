"""Opens a submission, a folder or a zip, however untidy, and copies its package to a folder of ours."""

from collections.abc import Collection
from pathlib import Path

from .archive import unpack_zip
from .folder import copy_folder
from .layout import SubmissionError

__all__ = ["SubmissionError", "open_submission"]


def open_submission(path: Path, markers: Collection[str], destination: Path) -> None:
    """Make `destination` a copy of the package in `path`: the folder that holds any of `markers`."""
    if path.is_dir():
        copy_folder(path, markers, destination)
    elif path.is_file():
        unpack_zip(path, markers, destination)
    else:
        raise SubmissionError(f"there is no folder or zip at {path}")
