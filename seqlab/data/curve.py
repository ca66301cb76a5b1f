"""The course of a healthy run: what the task sheet's recipe did on some data, to show beside a student's run.

curve.json holds the recipe's `flags`, its `steps`, the fingerprints of its `data`, and `curves`, which gives
the value at some steps for each name, such as "train/loss".
"""

import csv
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..files import write
from ..run_folders import CURVES, RESULT
from . import DataError, read_text

CURVE = "curve.json"
BUILT_IN_CURVES = Path(__file__).parents[1] / "curves"
POINTS = 60
Curves = dict[str, dict[int, float]]  # name -> step -> value


@dataclass(frozen=True)
class Recipe:
    flags: dict[str, Any]
    steps: int
    data: list[str]
    curves: Curves

    def at(self, name: str, step: float) -> float:
        return float(np.interp(step, list(self.curves[name]), list(self.curves[name].values())))


def read_curves(run: Path) -> Curves:
    curves: Curves = defaultdict(dict)
    with (run / CURVES).open(encoding="utf-8", newline="") as file:
        for row in csv.reader(file):
            if len(row) == 4 and row[0].isdigit() and row[3]:  # not the header, nor a line that a full disk cut
                curves[row[2]][int(row[0])] = float(row[3])
    return curves


def mean_curves(runs: Sequence[Curves]) -> Curves:
    """Each curve's mean over the runs that have it, at any of their steps that all of them reached."""
    mean: Curves = {}
    for name in sorted({name for curves in runs for name in curves}):
        having = [curves[name] for curves in runs if name in curves]
        end = min(map(max, having))
        steps = sorted({step for curve in having for step in curve if step <= end})
        values = [np.interp(steps, sorted(curve), [curve[step] for step in sorted(curve)]) for curve in having]
        mean[name] = dict(zip(steps, np.mean(values, axis=0).tolist(), strict=True))
    return mean


def make_curve(runs: Sequence[Path], path: Path) -> None:
    """Write the mean course of some finished runs of one recipe to `path`."""
    result = json.loads(read_text(runs[0] / RESULT))
    curves = mean_curves([read_curves(run) for run in runs])
    kept = {name: _thinned(curves[name]) for name in curves if name == "train/loss" or name.startswith("valid/")}
    paths = ("data", "log_dir", "run_name", "warm_start", "embeddings_path")  # of the staff's machine
    flags = {name: value for name, value in result["flags"].items() if name not in paths}
    write(path, json.dumps(asdict(Recipe(flags, max(curves["train/loss"]), result["data"], kept))) + "\n")


def _thinned(curve: dict[int, float]) -> dict[int, float]:
    """Means of stretches that grow longer, since most happens early."""
    points = np.array(sorted(curve.items()))
    ends = np.unique((len(points) * np.linspace(0, 1, POINTS) ** 2).astype(int))[1:-1]
    stretches = np.split(points, ends if len(points) > POINTS else len(points))
    return {int(stretch[:, 0].mean()): float(f"{stretch[:, 1].mean():.4g}") for stretch in stretches}


def read_curve(path: Path) -> Recipe:
    try:
        saved = json.loads(read_text(path))
        curves = {name: {int(step): float(y) for step, y in curve.items()} for name, curve in saved["curves"].items()}
        recipe = Recipe(dict(saved["flags"]), int(saved["steps"]), list(saved["data"]), curves)
        recipe.at("train/loss", 0)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise DataError(f"{path} is damaged: take it from the handout again, or delete it") from None
    return recipe
