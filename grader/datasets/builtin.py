"""Makes an assignment's built-in data. A build that is interrupted leaves nothing half-made."""

import filecmp
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from seqlab.data import DataError

from ..checking import Assignment
from . import Item
from .folders import find


def build(assignment: Assignment, root: Path) -> bool:
    """Make the data under `root`, unless it is there. Returns whether it was made."""
    if find(assignment, root):
        return False
    root.mkdir(parents=True, exist_ok=True)
    console = Console(stderr=True)
    console.print(f"Making the built-in data for {assignment.name} (once)", highlight=False)
    with (
        tempfile.TemporaryDirectory(prefix=".building-", dir=root) as scratch,
        Progress(console=console, transient=True, disable=not console.is_terminal) as progress,
    ):

        def track(sequence: Sequence[Item], description: str, /) -> Iterable[Item]:
            return progress.track(sequence, description=description)

        folder = Path(scratch, assignment.name)
        folder.mkdir()
        assignment.build(folder, track)
        if assignment.flat:
            _move_files(folder, root)
        elif not (root / assignment.name).exists():  # another process may have been quicker
            folder.rename(root / assignment.name)
    return True


def _move_files(source: Path, root: Path) -> None:
    files = sorted(source.iterdir())
    for path in files:
        if (root / path.name).exists() and not filecmp.cmp(path, root / path.name, shallow=False):
            missing = ", ".join(file.name for file in files if not (root / file.name).exists())
            raise DataError(f"{root} has a {path.name} of your own but no {missing}: add the rest, or move yours away")
    for path in files:
        path.replace(root / path.name)
