"""One training run: its budget, schedule, validation, curves and checkpoints. The loop itself is the caller's."""

import json
import math
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Generic, SupportsFloat, TypeVar

import torch
from torch.optim import Optimizer

from . import checkpoint
from .checkpoint import Model
from .console import FAILED, INTERRUPTED, as_number, format_metrics
from .devices import uses_bfloat16
from .errors import UserError
from .files import fingerprint, write
from .health import Health
from .health.flags import unusual
from .interrupts import deferred_interrupt
from .logs import Log
from .outlook import Outlook
from .plots import plot_curves
from .progress import ProgressLine
from .promotion import promote
from .run_folders import CHECKPOINT, RESULT, new_run
from .settings import Settings

Batch = TypeVar("Batch")

SECONDS_PER_SAVE = 30
SECONDS_PER_FLUSH = 5  # of TensorBoard's file
SECONDS_PER_POINT = 0.25
FEWEST_POINTS = 50
VALIDATIONS = 10  # in a run, at most
VALIDATION_SHARE = 0.03  # of its time, at most


class Run(Generic[Model]):
    """Use it in a `with` block around the loop. What follows the block is reached only if the run finishes.

    evaluate    scores a model on the validation data; the assignment's metric is among its keys
    steps       the length of the run, unless --seconds or --steps is given
    load        gives the model saved at a path, to score the graded weights before they are replaced
    data        for each data folder, the files that the model learns from
    sample      something that a model writes or says
    lr_factor   what the peak learning rate is multiplied by at each step; without it, `scheduled`
    """

    folder: Path  # made when the first batch has been drawn

    def __init__(
        self,
        settings: Settings,
        model: Model,
        optimizer: Optimizer,
        evaluate: Callable[[Model], dict[str, float]],
        *,
        steps: int,
        load: Callable[[Path], Model],
        data: Iterable[Iterable[Path]] = (),
        sample: Callable[[Model], str] | None = None,
        lr_factor: Callable[["Run[Model]"], float] | None = None,
    ) -> None:
        self.settings, self.model, self.optimizer = settings, model, optimizer
        self.steps = steps if settings.steps is None else settings.steps
        self._evaluate, self._load, self._sample, self._lr_factor = evaluate, load, sample, lr_factor
        self._peak_rates = [group["lr"] for group in optimizer.param_groups]
        self.step, self.elapsed = 0, 0.0
        self.metrics: dict[str, float] = {}  # of the latest validation
        self._status = "not started"  # then running, and at last finished, interrupted or diverged
        self._sums: dict[str, tuple[float, int]] = {}  # for `mean`
        self._pending: dict[str, list[float]] = defaultdict(list)  # for the next point of the curves
        self._next_point = 0.0, 0.0  # its time, and its progress
        self._grad_norm: float | None = None
        self._progress_line: ProgressLine | None = None
        self._data = {fingerprint(files) for files in data}
        self._resources = ExitStack()
        if settings.start:
            self._go_on_from(settings.start)
        self._checks = not settings.no_check and self.progress < 1

    @property
    def progress(self) -> float:
        """From 0 at the start to 1 at the end."""
        done, budget = (self.elapsed, self.settings.seconds) if self.settings.seconds else (self.step, self.steps)
        return done / budget if done < budget and self.steps else 1.0

    @property
    def scheduled(self) -> float:
        """The factor that --schedule gives the learning rate now: decay warms up, holds, and falls to 0."""
        if self.settings.schedule != "decay":
            return 1.0
        return min(1.0, (self.step + 1) / 20, (1 - self.progress) / 0.7)

    def batches(self, source: Iterable[Batch], health: Health | None = None) -> Iterator[Batch]:
        """The batches of `source`, again and again, until the budget is spent. Call `log` once for each.

        With `health`, the model and the training step are checked first, on a copy.
        """
        self._health = health
        self._loop = self._take_steps(_endless(source))
        return self._loop

    def check(self, health: Health, batches: list[Any]) -> None:
        """The health check, on two batches. `batches` calls it, unless the run begins with another kind of step."""
        if self._checks:
            is_new = not self.settings.start
            for finding in [*unusual(self.settings), *health.check(self.model, self.optimizer, batches, is_new)]:
                if finding.certain:
                    raise UserError(f"{finding} (--no_check trains anyway)")
                self.say(f"warning: {finding}")

    def log(self, loss: SupportsFloat, **more: SupportsFloat) -> None:
        """Count one step, and add its loss and any other numbers to the curves."""
        stats = {name: as_number(name, value) for name, value in {"loss": loss, **more}.items()}
        self.step, self.elapsed = self.step + 1, time.monotonic() - self._origin
        if not math.isfinite(stats["loss"]):
            self._status = "diverged"
            self.say(
                f"error: the loss became {stats['loss']} at step {self.step}, with a learning rate of"
                f" {self.optimizer.param_groups[0]['lr']:.3g}: the run diverged. Lower --learning_rate or clip the"
                " gradients."
            )
            raise SystemExit(FAILED)
        if self._grad_norm is not None:
            stats.setdefault("grad_norm", self._grad_norm)
        for name, value in stats.items():
            total, count = self._sums.get(name, (0.0, 0))
            self._sums[name] = total + value, count + 1
            self._pending[name].append(value)
        if self._point_is_due:
            self._add_point()

    def every(self, steps: int) -> bool:
        return self.step % steps == 0

    def mean(self, name: str) -> float:
        """The mean of a logged number since this was last asked."""
        total, count = self._sums.pop(name)
        return total / count

    def record(self, **scores: SupportsFloat) -> None:
        """Add validation scores of your own to the curves."""
        self._log.scalars(self.step, self.elapsed, "valid", {name: float(value) for name, value in scores.items()})

    def say(self, text: str) -> None:
        """Print, and keep the progress bar whole."""
        if self._progress_line:
            self._progress_line.say(text)
        else:
            print(text, flush=True)

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Within this block the model is in eval mode, computes in float32, and tracks no gradients."""
        was_training = self.model.training
        self.model.eval()
        try:
            with torch.no_grad(), torch.autocast(torch.device(self.settings.device).type, enabled=False):
                yield
        finally:
            self.model.train(was_training)

    def sample(self) -> str:
        """The model's sample. The parts are independent, so a fault in the one that samples ends no training."""
        try:
            with self.evaluating():
                return self._sample(self.model) if self._sample else ""
        except Exception as error:
            return f"no sample: {type(error).__name__}: {error}"

    def save(self, finished: bool = False) -> None:
        """Write the checkpoint that --restore goes on from."""
        if all(parameter.isfinite().all() for parameter in self.model.parameters()):  # else the last is worth more
            resume: dict[str, Any] = {"step": self.step, "elapsed": self.elapsed, "finished": finished}
            resume |= {"flags": self.settings.flags, "optimizer": self.optimizer.state_dict()["state"]}
            checkpoint.save(self.model, self.folder / CHECKPOINT, self._data, resume)

    def __enter__(self) -> "Run[Model]":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._status == "not started":
            return
        with self._resources:
            self._loop.close()
            if kind and self._status != "diverged":
                with suppress(OSError):  # the first error is the one to report
                    if self.step:
                        self.save()
                return
            if self._status == "running":
                self._status = "finished"
            self._end()
        if self._status == "interrupted" or self._interrupt.is_set():
            raise SystemExit(INTERRUPTED)

    def _go_on_from(self, start: Path) -> None:
        settings, saved = self.settings, checkpoint.read(start)
        self._data |= set(saved["data"])
        config = getattr(self.model, "config", {})
        for name in sorted(settings.typed & config.keys()):
            typed, kept = getattr(settings, name), config[name]
            if typed != (list(kept) if isinstance(kept, tuple) else kept):
                raise UserError(f"--{name} {typed} can't change a saved model, which has {kept}")
        if settings.restore:
            resume = saved["resume"]
            self.step, self.elapsed = resume["step"], resume["elapsed"]
            if resume["flags"]["optimizer"] == settings.optimizer:
                groups = self.optimizer.state_dict()["param_groups"]  # as the flags now say
                self.optimizer.load_state_dict({"state": resume["optimizer"], "param_groups": groups})
            if self.progress >= 1 and resume["finished"] and not settings.promote:
                raise UserError(f"the latest run has finished: give it a larger budget, or --warm_start {start}")

    def _take_steps(self, batches: Iterator[Batch]) -> Generator[Batch, None, None]:
        upcoming = [next(batches)]  # bad data is met before a folder is made
        self._first_batch = upcoming[0]
        if self._health and self._checks:
            upcoming.append(next(batches))
            self.check(self._health, upcoming)
        validation_seconds = self._begin()
        device = torch.device(self.settings.device)
        mixed = uses_bfloat16(self.settings.precision, device)
        self._origin = time.monotonic() - self.elapsed
        next_save, next_flush = 0.0, self.elapsed + SECONDS_PER_FLUSH  # saving at once makes this the latest run
        validated_at, validated_progress = self.elapsed, self.progress
        while self.progress < 1:
            if self._interrupt.is_set():
                self._status = "interrupted"
                return
            self._factor = self._lr_factor(self) if self._lr_factor else self.scheduled
            for group, peak in zip(self.optimizer.param_groups, self._peak_rates, strict=True):
                group["lr"] = peak * self._factor
            batch, step, self._grad_norm = upcoming.pop(0) if upcoming else next(batches), self.step, None
            if not self.model.training:
                self.model.train()
            with torch.autocast(device.type, torch.bfloat16) if mixed else nullcontext():
                yield batch
            if self.step == step:
                raise UserError("the training loop must call run.log(loss=...) for each batch")
            if self.elapsed >= next_save:
                self.save()
                next_save = self.elapsed + SECONDS_PER_SAVE
            if self.elapsed >= next_flush:
                self._log.flush()
                next_flush = self.elapsed + SECONDS_PER_FLUSH
            affordable = (self.elapsed - validated_at) * VALIDATION_SHARE > validation_seconds
            if affordable and validated_progress + 1 / VALIDATIONS <= self.progress < 1:
                self._validate()
                validated_at, validated_progress = self.elapsed, self.progress

    def _begin(self) -> float:
        """Score the model as it is, and open the run's folder. Returns how long the scoring took."""
        settings, started = self.settings, time.monotonic()
        self.metrics = self._score(self.model)
        validation_seconds = time.monotonic() - started
        if settings.restore and settings.start:
            self.folder = settings.start.parent
        else:
            self.folder = new_run(Path(settings.log_dir), settings.assignment.name, settings.run_name)
        self._log = Log(self.folder, self.step)
        self.record(**self.metrics)
        self._outlook = Outlook(settings, self._data, self._log.curves)
        self._interrupt = self._resources.enter_context(deferred_interrupt())
        self._resources.enter_context(self.optimizer.register_step_pre_hook(self._measure_gradient))
        self._progress_line = ProgressLine()
        self._resources.callback(self._progress_line.close)
        self._status = "running"
        size = sum(parameter.numel() for parameter in self.model.parameters())
        self.say(f"Training {size:,} parameters on {settings.device}, in {self.folder}")
        return validation_seconds

    def _end(self) -> None:
        settings, assignment, sample = self.settings, self.settings.assignment, ""
        if self._status != "diverged":
            self.save()
        self._add_point()
        assert self._progress_line is not None
        self._progress_line.close()
        if self._status == "finished":
            self.model.eval()
            sample = self._validate()
            self.say(f"After {self.step} steps in {self.elapsed:.0f} s: {format_metrics(self.metrics)}")
            leak = self._health and self._health.leak(self.model, self._first_batch)
            for line in (
                [f"This score is too good to be true. {leak}."]
                if leak
                else self._outlook.verdict(self.step, self.metrics)
            ):
                self.say(line)
            if leak and not settings.no_promote:
                self.say("Kept the graded weights: a model that sees the future never replaces them.")
            elif not settings.no_promote:
                score = self.metrics[assignment.metric]
                self.say(promote(settings, self.model, score, self._data, self.folder, self._load, self._score))
            self.save(finished=True)
        result = {"status": self._status, "metric": assignment.metric, "higher_is_better": assignment.higher_is_better}
        result |= {"metrics": self.metrics if self._status == "finished" else {}, "sample": sample}
        result |= {"steps": self.step, "seconds": self.elapsed, "flags": settings.flags, "data": sorted(self._data)}
        write(self.folder / RESULT, json.dumps(result, indent=1))
        self._log.flush()
        if self._status == "interrupted":
            where = f"--log_dir {_quoted(settings.log_dir)} --run_name {_quoted(self.folder.name)}"
            self.say(f"Saved at step {self.step}. To resume: python -m {assignment.module} --restore {where}")
        if settings.draws_curves:
            recipe = {"the sheet's recipe": self._outlook.recipe.curves} if self._outlook.recipe else {}
            runs = {"this run": self._log.curves} | recipe
            plot_curves(runs, self.folder / "curves.png", str(self.folder), self._outlook.limits)

    def _score(self, model: Model) -> dict[str, float]:
        with self.evaluating():
            return {name: float(value) for name, value in self._evaluate(model.eval()).items()}

    def _validate(self) -> str:
        """Add the scores and a sample to the curves. Returns the sample."""
        self.metrics = self._score(self.model)
        self.record(**self.metrics)
        if sample := self.sample():
            self._log.text(self.step, "sample", sample)
        return sample

    @property
    def _point_is_due(self) -> bool:
        return self.elapsed >= self._next_point[0] or self.progress >= self._next_point[1]

    def _measure_gradient(self, *_: Any) -> None:
        if "grad_norm" not in self._pending:  # once for each point: on a GPU it waits for the step to end
            gradients = [p.grad for p in self.model.parameters() if p.grad is not None]
            self._grad_norm = float(torch.nn.utils.get_total_norm(gradients))

    def _add_point(self) -> None:
        """A point of the training curves is the mean of the steps since the last one."""
        means = {name: sum(values) / len(values) for name, values in self._pending.items()}
        self._pending.clear()
        self._next_point = self.elapsed + SECONDS_PER_POINT, self.progress + 1 / FEWEST_POINTS
        if means and self._progress_line:
            self._log.scalars(self.step, self.elapsed, "train", means)
            self._progress_line.show(self.progress, self._outlook.status(self.step))
            for doubt in self._outlook.news(self.step, self.progress, self._factor):
                self.say(f"warning: {doubt}")


def _endless(source: Iterable[Batch]) -> Iterator[Batch]:
    while True:
        empty = True
        for batch in source:
            empty = False
            yield batch
        if empty:
            raise UserError("there are no more batches: give run.batches a list, a loader or an endless generator")


def _quoted(word: str) -> str:
    return f'"{word}"' if " " in word else word
