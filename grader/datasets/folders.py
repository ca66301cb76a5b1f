"""Finds an assignment's data under a root, and has the built-in data made when it is first needed."""

import json
import math
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seqlab.data import DataError, read_text

from .. import assignments
from . import Targets

if TYPE_CHECKING:
    from ..checking import Assignment, Ramp

BUILT_IN = Path("data")
TARGETS = "targets.json"  # {"nll": {"zero": 2.3, "full": 1.3}}
HIDDEN = "hidden.json"  # {"seed": 123}: marks a folder that students must not see, and seeds its checks


@dataclass(frozen=True)
class DataFolder:
    """One assignment's data, or the `problem` that leaves it without."""

    path: Path
    problem: str = ""
    hidden_seed: int | None = None
    ramps: "dict[str, Ramp]" = field(default_factory=dict, compare=False)  # the rubric's, which its targets replace
    choose: Callable[[Targets], Targets] | None = field(default=None, compare=False)  # Assignment.choose_targets

    def require(self) -> Path:
        if self.problem:
            raise DataError(self.problem)
        return self.path

    def targets(self) -> Targets:
        """The folder's own (zero, full) for each metric."""
        path = self.require() / TARGETS
        try:
            ramps = {name: (float(ramp["zero"]), float(ramp["full"])) for name, ramp in _read_json(path).items()}
        except (KeyError, TypeError, ValueError):
            raise DataError(f'{path} must look like {{"metric": {{"zero": 2.3, "full": 1.3}}}}') from None
        if any(zero == full or not math.isfinite(zero - full) for zero, full in ramps.values()):
            raise DataError(f"in {path}, each metric's zero and full must be two different numbers")
        for name, (zero, full) in ramps.items():
            if name not in self.ramps:
                raise DataError(
                    f"{path} sets {name!r}, but the score comes from {', '.join(self.ramps) or 'no metric'}"
                )
            if (zero < full) != (self.ramps[name].zero < self.ramps[name].full):
                raise DataError(f"in {path}, a worse {name} would earn more points: swap zero and full")
        return self.choose(ramps) if self.choose else ramps


def find(assignment: "Assignment", root: Path) -> Path | None:
    """`root/<assignment>` if that exists, else `root` if it holds this assignment's data."""
    if (root / assignment.name).is_dir():
        return root / assignment.name
    if is_built_in(root) and not assignment.flat:
        return None
    if root.resolve().name in assignments.available():
        return root if root.resolve().name == assignment.name else None
    return root if root.is_dir() and assignment.recognises(root) else None


def is_built_in(root: Path) -> bool:
    return root.resolve() == BUILT_IN.resolve()


def locate(assignment: "Assignment", root: Path) -> DataFolder:
    """The assignment's data under `root`. Only the built-in root is ever written to."""
    path = find(assignment, root)
    if path is None and is_built_in(root):
        if problem := _build(assignment.name):
            return DataFolder(root, problem)
        path = find(assignment, root)
    if path is None:
        return DataFolder(root, f"{root} holds no data for {assignment.name}")
    marker = next((folder / HIDDEN for folder in (path, root) if (folder / HIDDEN).exists()), None)
    seed = _read_json(marker).get("seed") if marker else None
    if marker and (type(seed) is not int or seed < 0):
        raise DataError(f'{marker} must look like {{"seed": 12345}}')
    return DataFolder(
        path, hidden_seed=seed, ramps=assignments.load(assignment.name).ramps, choose=assignment.choose_targets
    )


def _build(name: str) -> str:
    """Returns why it failed, if it did. It is a process of its own because a builder may import torch."""
    home = str(Path(__file__).resolve().parents[2])
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), home]))}
    command = [sys.executable, "-m", "grader.datasets", name, "--errors-to-stdout"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=environment)
    lines = done.stdout.decode(errors="replace").splitlines()
    return "" if done.returncode == 0 else "".join(lines[-1:]) or f"the built-in data for {name} could not be made"


def _read_json(path: Path) -> dict[str, Any]:
    try:
        contents = json.loads(read_text(path)) if path.exists() else {}
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not JSON: {error}") from None
    if not isinstance(contents, dict):
        raise DataError(f"{path} must hold a JSON object")
    return contents
