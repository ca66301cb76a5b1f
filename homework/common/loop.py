"""The training loop: schedule, validation, checkpoints, Ctrl-C and divergence."""

import json
import math
import random
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, Generic

import numpy as np
import torch

from . import checkpoint
from .checkpoint import Model
from .console import INTERRUPTED
from .data import fingerprint
from .errors import UserError
from .files import replacing
from .monitor import Monitor
from .precision import uses_bfloat16
from .promote import promote
from .runs import CHECKPOINT, RESULT, new_run
from .task import Clock, Task, format_metrics

DIVERGED = 1
SECONDS_PER_SAVE = 30
VALIDATIONS = 10  # in a run, at most
VALIDATION_SHARE = 0.03  # of its time, at most


class Run(Generic[Model]):
    """One training run, from nothing or from the checkpoint `start`, which --restore goes on with."""

    def __init__(self, task: Task[Model], start: Path | None) -> None:
        self.task, args = task, task.args
        saved: dict[str, Any] = checkpoint.read(start) if start else {"data": [], "resume": None}
        resume = saved["resume"] if args.restore else None
        _seed(args.seed + (resume["step"] if resume else 0))  # going on must not replay the first batches
        self.model = (task.load(start) if start else task.new_model()).to(task.device)
        self.optimizer = task.optimizer(self.model)
        self.peak_rates = [group["lr"] for group in self.optimizer.param_groups]
        task.clock = self.clock = Clock(task.total_steps(), args.seconds)
        if resume:
            self.clock.step, self.clock.elapsed = resume["step"], resume["elapsed"]
            if resume["flags"]["optimizer"] == args.optimizer:
                groups = self.optimizer.state_dict()["param_groups"]  # as the flags now say
                self.optimizer.load_state_dict({"state": resume["optimizer"], "param_groups": groups})
            if self.clock.progress >= 1 and resume["finished"]:
                raise UserError(f"the latest run has finished: give it more --seconds, or --warm_start {start}")
        batches = task.batches(self.model)
        self.batches = chain([next(batches)], batches)  # bad data is met before a folder is made
        self.data = {*saved["data"], *(fingerprint(task.training_files(folder)) for folder in task.folders)}
        started = time.monotonic()
        self.first_metrics = self._evaluate()
        self.validation_seconds = time.monotonic() - started
        self.folder = start.parent if start and resume else new_run(Path(args.log_dir), task.name, args.run_name)

    def train(self) -> int:
        """Train to the end of the budget, and return the command's exit status."""
        task, metrics = self.task, {}
        with Monitor(self.folder, self.clock) as monitor, _deferred_interrupt() as interrupt:
            size = sum(parameter.numel() for parameter in self.model.parameters())
            monitor.say(f"Training {size:,} parameters on {task.device}, in {self.folder}")
            monitor.scalars("valid", self.first_metrics)
            task.before_training(self.model, monitor)
            status = self._take_steps(monitor, interrupt)
            if status != "diverged":
                self._save(finished=False)
            if status == "finished":
                metrics = self._validate(monitor)
                task.after_training(self.model, metrics, monitor)
        if status == "finished":
            print(f"After {self.clock.step} steps in {self.clock.elapsed:.0f} s: {format_metrics(metrics)}")
            if not task.args.no_promote:
                print(promote(task, self.model, metrics[task.metric], self.data, self.folder))
            self._save(finished=True)
        elif status == "interrupted":
            where = f"--log_dir {task.args.log_dir} --run_name {self.folder.name}"
            print(f"Saved at step {self.clock.step}. To go on: python -m {task.command} --restore {where}")
        result: dict[str, Any] = {"status": status, "metric": task.metric, "higher_is_better": task.higher_is_better}
        result |= {"metrics": metrics, "steps": self.clock.step, "seconds": self.clock.elapsed}
        with replacing(self.folder / RESULT) as partial:
            partial.write_text(json.dumps(result | {"flags": vars(task.args)}, indent=1), encoding="utf-8")
        return INTERRUPTED if interrupt.is_set() else DIVERGED if status == "diverged" else 0

    def _take_steps(self, monitor: Monitor, interrupt: threading.Event) -> str:
        task, clock = self.task, self.clock
        measured: dict[str, float] = {}

        def measure_gradient(*_: Any) -> None:
            if monitor.point_is_due:
                gradients = [p.grad for p in self.model.parameters() if p.grad is not None]
                measured["grad_norm"] = float(torch.nn.utils.get_total_norm(gradients))

        self.optimizer.register_step_pre_hook(measure_gradient)
        mixed = uses_bfloat16(task.args.precision, task.device)
        origin = time.monotonic() - clock.elapsed
        saved_at, validated_at, validated_progress = clock.elapsed, clock.elapsed, clock.progress
        self.model.train()
        while clock.progress < 1:
            if interrupt.is_set():
                return "interrupted"
            factor = task.learning_rate_factor()
            for group, peak in zip(self.optimizer.param_groups, self.peak_rates, strict=True):
                group["lr"] = peak * factor
            measured.clear()
            batch = next(self.batches)
            with torch.autocast(task.device.type, torch.bfloat16) if mixed else nullcontext():
                stats = task.step(self.model, self.optimizer, batch)
            clock.step, clock.elapsed = clock.step + 1, time.monotonic() - origin
            if not math.isfinite(stats["loss"]):
                rate = self.optimizer.param_groups[0]["lr"]
                monitor.say(
                    f"error: the loss became {stats['loss']} at step {clock.step}, with a learning rate of {rate:.3g}:"
                    " the run diverged. Lower --learning_rate or clip the gradients."
                )
                return "diverged"
            monitor.add_step(measured | stats)
            if task.after_step(self.model, stats, monitor) or clock.elapsed - saved_at > SECONDS_PER_SAVE:
                self._save(finished=False)
                saved_at = clock.elapsed
            affordable = (clock.elapsed - validated_at) * VALIDATION_SHARE > self.validation_seconds
            if affordable and validated_progress + 1 / VALIDATIONS <= clock.progress < 1:
                self._validate(monitor)
                validated_at, validated_progress = clock.elapsed, clock.progress
            if not self.model.training:  # a hook has sampled or evaluated
                self.model.train()
        return "finished"

    def _evaluate(self) -> dict[str, float]:
        with torch.no_grad():
            return self.task.evaluate(self.model.eval())

    def _validate(self, monitor: Monitor) -> dict[str, float]:
        metrics = self._evaluate()
        monitor.scalars("valid", metrics)
        with torch.no_grad():
            if self._is_finite():
                monitor.sample(self.task.sample_or_fault(self.model))
        return metrics

    def _is_finite(self) -> bool:
        return all(parameter.isfinite().all() for parameter in self.model.parameters())

    def _save(self, finished: bool) -> None:
        if self._is_finite():  # else the last sound checkpoint is worth more
            resume: dict[str, Any] = {"step": self.clock.step, "elapsed": self.clock.elapsed, "finished": finished}
            resume |= {"flags": vars(self.task.args), "optimizer": self.optimizer.state_dict()["state"]}
            checkpoint.save(self.model, self.folder / CHECKPOINT, self.data, resume)


def _seed(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    torch.manual_seed(seed)


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C or SIGTERM into an event, so that a step is never cut in half."""
    interrupt = threading.Event()

    def note(*_: object) -> None:
        if interrupt.is_set():
            raise KeyboardInterrupt
        interrupt.set()

    previous = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield interrupt
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
