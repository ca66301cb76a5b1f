"""A run's curves on disk: curves.csv, and the same for TensorBoard."""

import io
import os
import sys
import time
import types
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .data.curve import Curves, read_curves
from .files import append
from .run_folders import CURVES


class Log:
    """Adds to the curves in a run's folder, from `first_step` on."""

    def __init__(self, folder: Path, first_step: int) -> None:
        self.file = folder / CURVES
        self.events = folder / f"events.out.tfevents.{time.time():.6f}.{os.getpid()}"
        self._unwritten: list[dict[str, Any]] = [{"file_version": "brain.Event:2"}]
        if first_step:  # a run that goes on after a kill repeats some steps: this hides their first version
            self._unwritten.append({"step": first_step + 1, "session_log": {"status": "START"}})
        if not self.file.exists():
            append(self.file, "step,seconds,name,value\n")
        self.curves: Curves = defaultdict(dict)
        for name, curve in read_curves(folder).items():
            self.curves[name] = {step: value for step, value in curve.items() if step <= first_step}

    def scalars(self, step: int, seconds: float, group: str, values: Mapping[str, float]) -> None:
        named = {f"{group}/{name}": value for name, value in values.items()}
        for name, value in named.items():
            self.curves[name][step] = value
        append(self.file, "".join(f"{step},{seconds:.2f},{name},{value:.6g}\n" for name, value in named.items()))
        self._add(step, [{"tag": name, "simple_value": value} for name, value in named.items()])

    def text(self, step: int, tag: str, text: str) -> None:
        markdown = "\n".join(f"    {line}" for line in text.splitlines())  # an indented line is shown as it is
        tensor = {"dtype": "DT_STRING", "string_val": [markdown.encode(errors="replace")]}
        self._add(step, [{"tag": tag, "tensor": tensor, "metadata": {"plugin_data": {"plugin_name": "text"}}}])

    def _add(self, step: int, values: list[dict[str, Any]]) -> None:
        self._unwritten.append({"wall_time": time.time(), "step": step, "summary": {"value": values}})

    def flush(self) -> None:
        """Write TensorBoard's file. Its library is slow to import, so the first step doesn't wait for this."""
        # A module of this name keeps TensorBoard from importing TensorFlow, which can crash beside torch.
        sys.modules.setdefault("tensorboard.compat.notf", types.ModuleType("tensorboard.compat.notf"))
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.record_writer import RecordWriter

        records = io.BytesIO()
        for event in self._unwritten:
            RecordWriter(records).write(Event(**event).SerializeToString())
        self._unwritten.clear()
        append(self.events, records.getvalue())
