"""How far a run has come: a bar in a terminal, and a line now and then anywhere else."""

import sys
import time

SECONDS_PER_LINE = 30


class ProgressLine:
    def __init__(self) -> None:
        self._next_line = time.monotonic() + SECONDS_PER_LINE
        self._bar = None
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

            columns = BarColumn(None), TimeRemainingColumn(), TextColumn("{task.description}")
            console = Console(stderr=True)
            self._bar = Progress(*columns, console=console, auto_refresh=False, transient=True, redirect_stdout=False)
            self._task = self._bar.add_task("", total=1.0)
            self._bar.start()

    def show(self, progress: float, status: str) -> None:
        if self._bar:
            self._bar.update(self._task, completed=progress, description=status, refresh=True)
        elif time.monotonic() >= self._next_line:
            print(f"{progress:.0%}  {status}", file=sys.stderr)
            self._next_line = time.monotonic() + SECONDS_PER_LINE

    def say(self, text: str) -> None:
        """Print above the bar."""
        if self._bar:
            self._bar.stop()
        print(text, flush=True)
        if self._bar:
            self._bar.start()

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None
