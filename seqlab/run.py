"""One training run: its budget, schedule, validation, curves and checkpoints. The loop itself is the caller's."""

import json
import math
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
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
from .tally import Tally
from .validation import Validation

Batch = TypeVar("Batch")

SECONDS_PER_SAVE = 30
SECONDS_PER_FLUSH = 5  # of TensorBoard's file


class Run(Generic[Model]):
    """Use it in a `with` block around the loop. What follows the block is reached only if the run finishes.

    evaluate    scores a model on the validation data; the assignment's metric is among its keys. Its first call
                comes after some steps, so read that data beforehand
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
        self._load, self._sample, self._lr_factor = load, sample, lr_factor
        self._validation, self._tally = Validation(model, evaluate, settings.device), Tally()
        self._peak_rates = [group["lr"] for group in optimizer.param_groups]
        self.step, self.elapsed = 0, 0.0
        self.metrics: dict[str, float] = {}  # of the latest validation
        self._status = "not started"  # then running, and at last finished, interrupted or diverged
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
        self._tally.add(stats)
        if self._tally.point_is_due(self.elapsed, self.progress):
            self._add_point()

    def every(self, steps: int) -> bool:
        return self.step % steps == 0

    def mean(self, name: str) -> float:
        """The mean of a logged number since this was last asked."""
        return self._tally.mean(name)

    def record(self, **scores: SupportsFloat) -> None:
        """Add validation scores of your own to the curves."""
        self._log.scalars(self.step, self.elapsed, "valid", {name: float(value) for name, value in scores.items()})

    def say(self, text: str) -> None:
        """Print, and keep the progress bar whole."""
        if self._progress_line:
            self._progress_line.say(text)
        else:
            print(text, flush=True)

    def evaluating(self) -> AbstractContextManager[None]:
        """Within this block the model is in eval mode, computes in float32, and tracks no gradients."""
        return self._validation.evaluating()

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
        self._begin()
        device = torch.device(self.settings.device)
        mixed = uses_bfloat16(self.settings.precision, device)
        self._origin = time.monotonic() - self.elapsed
        next_save, next_flush = 0.0, self.elapsed + SECONDS_PER_FLUSH  # saving at once makes this the latest run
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
            if self._validation.first_is_due(self.elapsed):
                self._record_first_scores()
                self._origin = time.monotonic() - self.elapsed  # that was no part of the budget
            elif self._validation.is_due(self.elapsed, self.progress):
                self._validate()

    def _begin(self) -> None:
        """Open the run's folder."""
        settings, self._began_at = self.settings, (self.step, self.elapsed)
        self._validation.keep_first_weights(self.elapsed, self.progress)
        self._outlook = Outlook(settings, self._data, {})  # it reads the data's curve.json, which may be damaged
        if settings.restore and settings.start:
            self.folder = settings.start.parent
        else:
            self.folder = new_run(Path(settings.log_dir), settings.assignment.name, settings.run_name)
        self._log = Log(self.folder, self.step)
        self._outlook.curves = self._log.curves
        self._interrupt = self._resources.enter_context(deferred_interrupt())
        self._resources.enter_context(self.optimizer.register_step_pre_hook(self._measure_gradient))
        self._progress_line = ProgressLine()
        self._resources.callback(self._progress_line.close)
        self._status = "running"
        size = sum(parameter.numel() for parameter in self.model.parameters())
        self.say(f"Training {size:,} parameters on {settings.device}, in {self.folder}")

    def _end(self) -> None:
        settings, assignment, sample = self.settings, self.settings.assignment, ""
        if self._status != "diverged":
            self.save()
        self._add_point()
        assert self._progress_line is not None
        self._progress_line.close()
        if self._status != "finished" or self.step > self._began_at[0]:  # else the last weights are the first
            self._record_first_scores()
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
                metric, rescore = self._outlook.graded(self.metrics), self._validation.score
                score = metric, self.metrics[metric]
                self.say(promote(settings, self.model, *score, self._data, self.folder, self._load, rescore))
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

    def _record_first_scores(self) -> None:
        if scores := self._validation.score_first_weights():
            self._log.scalars(*self._began_at, "valid", scores)

    def _validate(self) -> str:
        """Add the scores and a sample to the curves. Returns the sample."""
        self.metrics = self._validation.score(self.model)
        self._validation.note(self.elapsed, self.progress)
        self.record(**self.metrics)
        if sample := self.sample():
            self._log.text(self.step, "sample", sample)
        return sample

    def _measure_gradient(self, *_: Any) -> None:
        if "grad_norm" not in self._tally.pending:  # once for each point: on a GPU it waits for the step to end
            gradients = [p.grad for p in self.model.parameters() if p.grad is not None]
            self._grad_norm = float(torch.nn.utils.get_total_norm(gradients))

    def _add_point(self) -> None:
        means = self._tally.take_point(self.elapsed, self.progress)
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
