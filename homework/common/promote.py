"""Whether a finished run becomes the graded weights. A short experiment never destroys a long one."""

import math
import shutil
from pathlib import Path

import torch

from . import checkpoint
from .checkpoint import Model
from .errors import OtherData, UserError
from .task import Task


def promote(task: Task[Model], model: Model, score: float, data: set[str], run: Path) -> str:
    """Replace the graded weights by `model`, whose metric is `score`, if it deserves it. Says what was done."""
    replace, reason = _verdict(task, score, data)
    if not replace:
        return f"Kept the graded weights: {reason}."
    kept = ""
    if task.weights.exists():
        backup = run / "previous.th"
        while backup.exists():  # a run that went on can promote more than once
            backup = backup.with_stem(f"{backup.stem}_")
        shutil.copyfile(task.weights, backup)
        kept = f" The old ones are now {backup}."
    checkpoint.save(model, task.weights, data, compact=True)
    return f"Saved the graded weights to {task.weights}: {reason}.{kept}"


def _verdict(task: Task[Model], score: float, data: set[str]) -> tuple[bool, str]:
    if not math.isfinite(score):
        return False, f"this run's {task.metric} is {score}"
    if task.args.promote:
        return True, "--promote was given"
    if not task.weights.exists():
        return True, "there were none"
    other_data = False, "they were made for other data (--promote replaces them)"
    try:
        old_model = task.load(task.weights).to(task.device)
    except OtherData:
        return other_data
    except UserError:
        return True, "the old ones no longer load"
    if not set(checkpoint.read(task.weights)["data"]) <= data:
        return other_data
    try:
        with torch.no_grad():
            old_score = task.evaluate(old_model)[task.metric]
    except UserError:
        return other_data
    no_worse = old_score >= score if task.higher_is_better else old_score <= score
    return not no_worse, f"this run's {task.metric} is {score:.4f}, against {old_score:.4f}"
