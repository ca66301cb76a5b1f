"""What a run shows as it goes: a progress bar, TensorBoard curves, and the same curves as CSV."""

import csv
import sys
import time
from collections import defaultdict
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from torch.utils.tensorboard import SummaryWriter

from .runs import CURVES
from .task import Clock

SECONDS_PER_POINT = 0.25
FEWEST_POINTS = 50
SECONDS_PER_LINE = 30


class Monitor:
    """Use it in a `with` block. Print through `say`, which keeps the bar whole."""

    def __init__(self, folder: Path, clock: Clock) -> None:
        self.folder = folder
        self.clock = clock
        # A run that goes on after a kill repeats some steps: purge_step hides their first version.
        self.board = SummaryWriter(str(folder), purge_step=clock.step + 1 if clock.step else None, flush_secs=10)
        self._file = (folder / CURVES).open("a", encoding="utf-8", newline="", buffering=1)
        self._rows = csv.writer(self._file)
        if not self._file.tell():
            self._rows.writerow(["step", "seconds", "name", "value"])
        self._pending: dict[str, list[float]] = defaultdict(list)
        self._next_time = self._next_progress = 0.0
        self._next_line = clock.elapsed + SECONDS_PER_LINE
        console = Console(stderr=True)
        columns = BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), TextColumn("{task.description}")
        self._progress = Progress(
            *columns, console=console, auto_refresh=False, transient=True, redirect_stdout=False,
            disable=not console.is_terminal,
        )  # fmt: skip
        self._bar = self._progress.add_task("", total=1.0)

    def __enter__(self) -> "Monitor":
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.flush()
        self._progress.stop()
        self.board.close()
        self._file.close()

    @property
    def point_is_due(self) -> bool:
        """Whether the next step's statistics will complete a point of the curves."""
        return time.monotonic() >= self._next_time or self.clock.progress >= self._next_progress

    def add_step(self, stats: dict[str, float]) -> None:
        """Count one step's statistics towards the next point, which is their mean."""
        for name, value in stats.items():
            self._pending[name].append(value)
        if self.point_is_due and "grad_norm" in self._pending:
            self.flush()

    def flush(self) -> None:
        means = {name: sum(values) / len(values) for name, values in self._pending.items()}
        self._pending.clear()
        self._next_time = time.monotonic() + SECONDS_PER_POINT
        self._next_progress = self.clock.progress + 1 / FEWEST_POINTS
        self.scalars("train", means)
        if means:
            status = f"step {self.clock.step}  loss {means['loss']:.4f}"
            self._progress.update(self._bar, completed=self.clock.progress, description=status, refresh=True)
            if self._progress.disable and self.clock.elapsed >= self._next_line:  # a log file shows no bar
                print(f"{self.clock.progress:.0%}  {status}", file=sys.stderr)
                self._next_line = self.clock.elapsed + SECONDS_PER_LINE

    def scalars(self, group: str, values: dict[str, float]) -> None:
        for name, value in values.items():
            self.board.add_scalar(f"{group}/{name}", value, self.clock.step)
            self._rows.writerow([self.clock.step, f"{self.clock.elapsed:.2f}", f"{group}/{name}", f"{value:.6g}"])

    def sample(self, text: str) -> None:
        if text:  # TensorBoard reads Markdown, where an indented line is shown as it is
            self.board.add_text("sample", "\n".join(f"    {line}" for line in text.splitlines()), self.clock.step)

    def say(self, text: str) -> None:
        if self._progress.disable:
            print(text, flush=True)
        else:
            self._progress.stop()
            print(text, flush=True)
            self._progress.start()
