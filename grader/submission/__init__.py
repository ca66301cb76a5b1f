"""Opens a submission, a folder, a zip, a tar or a notebook, however untidy, and copies its package for us."""

import tempfile
from collections.abc import Collection
from pathlib import Path

from .archive import unpack_zip
from .folder import copy_folder
from .layout import SubmissionError
from .notebook import is_notebook, unpack_notebooks
from .tarball import is_tar, repack
from .versions import handout_versions

__all__ = ["SubmissionError", "handout_versions", "open_submission"]


def open_submission(path: Path, markers: Collection[str], destination: Path) -> None:
    """Make `destination` a copy of the package in `path`: the folder that holds any of `markers`."""
    if path.is_dir():
        copy_folder(path, markers, destination)
    elif path.is_file() and is_notebook(path):
        sizes: dict[tuple[str, ...], int] = {(f"{path.stem}.ipynb",): path.stat().st_size}
        unpack_notebooks(path.name, sizes, lambda _: path.open("rb"), markers, destination)
    elif path.is_file() and is_tar(path):
        with tempfile.TemporaryDirectory(prefix="seqlab-") as temporary:
            repack(path, repacked := Path(temporary, path.name))
            unpack_zip(repacked, markers, destination)
    elif path.is_file():
        unpack_zip(path, markers, destination)
    else:
        raise SubmissionError(f"there is no folder or zip at {path}")
