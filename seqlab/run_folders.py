"""Run folders: log/<assignment>/<run>/ holds a checkpoint, curves and result.json."""

import itertools
import time
from pathlib import Path

from .errors import UserError

CHECKPOINT = "checkpoint.th"
RESULT = "result.json"
CURVES = "curves.csv"


def new_run(log_dir: Path, assignment: str, name: str | None) -> Path:
    """Make a run's folder, named after the time unless it is given a name."""
    stem = name or time.strftime("%Y-%m-%d_%H-%M-%S")
    for attempt in itertools.count(1):
        folder = log_dir / assignment / (stem if attempt == 1 else f"{stem}_{attempt}")
        try:
            folder.mkdir(parents=True)
            break
        except FileExistsError:
            continue
    return folder


def latest_checkpoint(log_dir: Path, assignment: str, name: str | None) -> Path:
    """The checkpoint of the run called `name`, or else the one saved last."""
    runs = log_dir / assignment
    candidates = [runs / name / CHECKPOINT] if name else runs.glob(f"*/{CHECKPOINT}")
    saved = [path for path in candidates if path.is_file()]
    if not saved:
        raise UserError(f"--restore found no saved run in {runs / name if name else runs}: train first")
    return max(saved, key=lambda path: path.stat().st_mtime_ns)


def checkpoint_in(path: Path) -> Path:
    """The checkpoint that --warm_start names: a run's folder, or a file of weights."""
    if path.is_file():
        return path
    if not (path / CHECKPOINT).is_file():
        raise UserError(f"--warm_start {path} is not a run's folder: there is no {CHECKPOINT} in it")
    return path / CHECKPOINT
