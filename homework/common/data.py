"""Where an assignment's data lies, and which data a model has seen."""

import hashlib
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from .errors import UserError

BUILT_IN = Path("data")


def data_folder(root: Path, assignment: str, built: str) -> Path:
    """`root/assignment` if that exists, else `root`. Builds `data/<built>` if it is wanted and missing."""
    if root.resolve() == BUILT_IN.resolve() and not (root / assignment).is_dir() and not (root / built).exists():
        # The grader owns the built-in data. It shows its own progress and says why it failed.
        status = subprocess.run([sys.executable, "-m", "grader.datasets", assignment], stdin=subprocess.DEVNULL)
        if status.returncode:
            raise SystemExit(2)
    if not root.exists():
        raise UserError(f"there is no data folder {root}")
    return root / assignment if (root / assignment).is_dir() else root


def fingerprint(files: Iterable[Path]) -> str:
    """A short hash of the files' contents, whatever their names, order and line endings."""
    digests = sorted(hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).digest() for path in files)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]
