"""Whether a finished run becomes the graded weights. A short experiment never destroys a long one."""

import math
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from torch import nn

from . import checkpoint
from .errors import OtherData, UserError
from .files import write
from .settings import Settings


def promote(
    settings: Settings,
    model: nn.Module,
    metric: str,
    score: float,
    data: set[str],
    run: Path,
    load: Callable[[Path], nn.Module],
    evaluate: Callable[..., dict[str, float]],
) -> str:
    """Replace the graded weights by `model`, whose `metric` is `score`, if it deserves it. Says what was done."""
    weights = settings.assignment.weights
    lock = weights.parent / "__pycache__" / f"{weights.name}.lock"  # where git and bundle.py don't look
    lock.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock):  # runs that finish together take turns, so each is compared with the best so far
        replace, reason = _verdict(settings, metric, score, data, load, evaluate)
        if not replace:
            return f"Kept the graded weights: {reason}."
        kept = ""
        if weights.exists():
            backup = run / "previous.th"
            while backup.exists():  # a run that went on can promote more than once
                backup = backup.with_stem(f"{backup.stem}_")
            write(backup, weights.read_bytes())
            kept = f" The old ones are now {backup}."
        checkpoint.save(model, weights, data, compact=True)
    return f"Saved the graded weights to {weights}: {reason}.{kept}"


def _verdict(
    settings: Settings,
    metric: str,
    score: float,
    data: set[str],
    load: Callable[[Path], nn.Module],
    evaluate: Callable[..., dict[str, float]],
) -> tuple[bool, str]:
    assignment = settings.assignment
    if not math.isfinite(score):
        return False, f"this run's {metric} is {score}"
    if settings.promote:
        return True, "--promote was given"
    if not assignment.weights.exists():
        return True, "there were none"
    other_data = False, "they were made for other data (--promote replaces them)"
    try:
        old_model = checkpoint.rebuild(load, assignment.weights).to(settings.device)
    except OtherData:
        return other_data
    except UserError:
        return True, "the old ones no longer load"
    if not set(checkpoint.read(assignment.weights)["data"]) <= data:
        return other_data
    try:
        old_score = evaluate(old_model)[metric]
    except UserError:
        return other_data
    no_worse = old_score >= score if assignment.higher_is_better else old_score <= score
    return not no_worse, f"this run's {metric} is {score:.4f}, against {old_score:.4f}"
