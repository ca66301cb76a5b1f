"""How a run is going: beside the recipe's curve, and on the grader's scale."""

import json
import math
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import numpy as np

from .data.curve import BUILT_IN_CURVES, CURVE, Curves, Recipe, read_curve
from .settings import BUILT_IN, Settings

USUAL_RATES = {"sgd": (5e-3, 2), "adagrad": (3e-3, 1)} | dict.fromkeys(("adam", "adamw", "rmsprop"), (2e-4, 0.025))
Scales = dict[str, list[list[float]]]  # for each metric, [value, points] from no points to full marks


def ask_grader(assignment: str, folder: Path) -> Scales:
    """seqlab doesn't import the grader, and a run does without the answer if there is none."""
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(Path(__file__).parents[1])]))
    command = [sys.executable, "-m", "grader.targets", assignment, str(folder)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=os.environ | {"PYTHONPATH": path})
    return {} if done.returncode else json.loads(done.stdout)


def find_recipe(settings: Settings, folder: Path, data: set[str]) -> Recipe | None:
    """The curve that came with the data, or that of the built-in data if this is it. It must be of the same loss."""
    own, built_in = folder / CURVE, BUILT_IN_CURVES / f"{settings.assignment.name}.json"
    recipe = read_curve(own) if own.is_file() else read_curve(built_in) if built_in.is_file() else None
    if recipe is None or not (own.is_file() or set(recipe.data) == data) or not settings.has_one_loss:
        return None
    return recipe if recipe.flags.get("loss") == settings.flags.get("loss") else None


class Outlook:
    """Reads a run's `curves` as they grow. Several --data folders together have no recipe and no scale."""

    def __init__(self, settings: Settings, data: set[str], curves: Curves) -> None:
        self.settings, self.curves, self.metric = settings, curves, settings.assignment.metric
        self.recipe, self._folder, self._said = None, None, set[str]()
        if len(settings.data or ()) < 2 and settings.draws_curves:
            folder = settings.assignment.folder_in(Path(settings.data[0]) if settings.data else BUILT_IN, build=False)
            self.recipe, self._folder = find_recipe(settings, folder, data), folder

    @cached_property
    def _scales(self) -> Future[Scales] | None:
        """Asked in the background, and not before the first step, which needs the cores."""
        if not self._folder:
            return None
        with_grader = ThreadPoolExecutor(1)
        answer = with_grader.submit(ask_grader, self.settings.assignment.name, self._folder)
        with_grader.shutdown(wait=False)
        return answer

    @property
    def scales(self) -> Scales:
        return self._scales.result() if self._scales else {}

    @property
    def limits(self) -> dict[str, tuple[float, float]]:
        """For each validation curve that is graded, where it earns nothing and where it earns all."""
        return {f"valid/{metric}": (scale[0][0], scale[-1][0]) for metric, scale in self.scales.items()}

    def graded(self, metrics: dict[str, float]) -> str:
        """The one of a run's `metrics` that earns points on its data, or else the assignment's own."""
        return next((metric for metric in self.scales if metric in metrics), self.metric)

    def status(self, step: int) -> str:
        """For the progress line."""
        text = f"step {step}  loss {self.curves['train/loss'][step]:.3f}"
        if self.recipe and not self.settings.warm_start:
            text += f" (recipe {self.recipe.at('train/loss', step):.3f})"
        *_, (scored_at, score) = (0, math.nan), *self.curves.get(name := f"valid/{self.metric}", {}).items()
        text += f"  {self.metric} {score:.4g}" if scored_at else f"  {self.metric} ?"  # the untrained score is old news
        if self._scales and self._scales.done() and name in self.limits:
            text += " (zero {:g}, full {:g})".format(*self.limits[name])
        return text

    def news(self, step: int, progress: float, factor: float) -> list[str]:
        """The doubts that have come up since the last call. `factor` is the schedule's for the learning rate."""
        doubts = dict([*self._rate(step, progress, factor), *self._trend(step)])
        fresh = [text for kind, text in doubts.items() if kind not in self._said]
        self._said |= doubts.keys()
        return fresh

    def verdict(self, step: int, metrics: dict[str, float]) -> Iterator[str]:
        """What a finished run would earn, and what its curves say."""
        if (graded := self.graded(metrics)) in self.scales and math.isfinite(metrics[graded]):
            (zero, _), *_, (full, most) = self.scales[graded]
            earned = np.interp(metrics[graded], *np.array(sorted(self.scales[graded])).T)
            scale = f"{graded} earns none at {zero:g}, and all at {full:g}"
            yield f"It would earn {earned:.1f} of {most:.3g} points: {scale}."
        troubles = [text for _, text in self._trend(step)] or list(self._validation(metrics)) if step else []
        yield from (f"{text[0].upper()}{text[1:]}." for text in troubles)
        if step and not troubles and self.recipe and not self.settings.warm_start and step < 0.9 * self.recipe.steps:
            loss, usual = self._recent(), self._recent(self.recipe)
            first, last = self.recipe.at("train/loss", 0), self.recipe.at("train/loss", self.recipe.steps)
            pace = "That is normal this early" if loss - usual < 0.2 * (first - last) else "This run is behind it"
            *_, best = self.recipe.curves[f"valid/{self.metric}"].values()
            yield (
                f"The loss is {loss:.2f}, and the sheet's recipe has {usual:.2f} after as many steps. {pace}:"
                f" the recipe takes {self.recipe.steps:,} steps to reach {self.metric} {best:.4g}."
            )

    def _recent(self, recipe: Recipe | None = None) -> float:
        """The mean of the last points of the loss, or of the recipe's at the same steps."""
        points = list(self.curves["train/loss"].items())
        last = points[-min(5, 1 + len(points) // 4) :]
        return statistics.fmean(recipe.at("train/loss", step) if recipe else loss for step, loss in last)

    def _rate(self, step: int, progress: float, factor: float) -> Iterator[tuple[str, str]]:
        rate, optimizer = self.settings.learning_rate, self.settings.optimizer
        low, high = USUAL_RATES.get(optimizer, (0, math.inf))
        if rate > high or (rate < low and not self.settings.warm_start):
            side = "too high to be stable" if rate > high else "too low to learn much"
            yield "rate", f"--learning_rate {rate:g} is likely {side}: {optimizer} usually takes {low:g} to {high:g}"
        if self.settings.momentum >= 0.995 and optimizer == "sgd":
            yield "momentum", f"--momentum {self.settings.momentum:g} almost never forgets a gradient: 0.9 is usual"
        if optimizer in USUAL_RATES and self.settings.weight_decay >= (2 if optimizer == "adamw" else 0.01):
            yield "decay", f"--weight_decay {self.settings.weight_decay:g} is likely to outweigh the loss"
        if factor > 3 or (factor < 1e-3 and step >= 20 and progress < 0.5):
            yield "schedule", f"the schedule multiplies the peak learning rate by {factor:.2g} at step {step}"

    def _trend(self, step: int) -> Iterator[tuple[str, str]]:
        losses = list(self.curves["train/loss"].values())
        if len(losses) < 4 or not self.settings.has_one_loss:
            return
        first, recent = losses[0], self._recent()
        if step >= 10 and min(losses[-3:]) > 1.5 * first + 0.5:
            cause = f"the run is diverging: the loss has risen from {first:.2f} to {recent:.2f}"
            yield "diverging", f"{cause}. Lower --learning_rate, or clip the gradients"
        elif self.recipe and step >= 100 and not self.settings.warm_start:
            start, early, end = (self.recipe.at("train/loss", at) for at in (0, step / 3, self.recipe.steps))
            if start - early > 0.25 * (start - end) and start - recent < 0.2 * (start - early):
                cause = f"the run is stuck: its loss is {recent:.2f} after {step} steps, where the sheet's recipe has"
                advice = "Check the learning rate, and that each input is still paired with its own label"
                yield "stuck", f"{cause} {self._recent(self.recipe):.2f}. {advice}"

    def _validation(self, metrics: dict[str, float]) -> Iterator[str]:
        score, name = metrics[self.metric], f"valid/{self.metric}"
        scores, loss = list(self.curves[name].values()), self._recent()
        sign = 1 if self.settings.assignment.higher_is_better else -1
        best = max(scores, key=lambda each: sign * each)
        zero, full = self.limits.get(name, (math.nan, math.nan))
        held_out = list(self.curves.get("valid/loss", {}).values())
        # Overfitting is no news with full marks, or where the points come from another metric.
        matters = not sign * (score - full) >= 0 and (name in self.limits or not self.limits)
        drop = 0.15 * max(abs(best - scores[0]), abs(full - zero))  # a smaller one may be noise
        falls = loss < 0.8 * next(iter(self.curves["train/loss"].values())) and matters
        cure = "Stop earlier, or use a smaller model, dropout or more data"
        reach = 1.0 if self.settings.flags.get("best") else 0.5  # the targets are set for the textbook's model
        if self.metric == "nll" and score < full - reach * (zero - full):
            yield f"nll {score:.3f} is too good to be true: the model sees its labels, or has seen the validation text"
        elif falls and best != scores[0] and abs(best - score) > drop:
            yield f"it is overfitting: the loss fell, but {self.metric} went from {best:.4g} to {score:.4g}. {cure}"
        elif falls and len(held_out) > 2 and held_out[-1] > 1.15 * min(held_out):
            yield f"it is overfitting: the validation loss rose from {min(held_out):.3f} to {held_out[-1]:.3f}. {cure}"
        elif falls and self.metric == "nll" and score > 1.3 * loss + 0.3:
            yield f"it is overfitting: the loss is {loss:.2f} in training, but {score:.2f} in validation. {cure}"
        elif sign * (score - zero) <= 0 and self.recipe and max(self.curves[name]) >= self.recipe.steps / 2:
            yield f"the run is stuck: {self.metric} is no better than what needs no training"
