"""The submission, as a check sees it: something to ask, with no process or pipe in sight."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..datasets.folders import DataFolder
from ..sandbox.connection import ChildLost, Connection
from .failures import Failure, Fault
from .rubric import Ramp
from .shapes import Mismatch, conform

FAULT = {"kind": str, "message": str, "where": str, "traceback": str}
FAULT_KINDS = ("exception", "unwritten", "unusable", "rule", "limit")


@dataclass
class PartContext:
    """What the checks of one part share."""

    connect: Callable[[bool], Connection]  # a new child, with the submission or without
    package: Path
    data: DataFolder
    targets: dict[str, Ramp]
    cores: int
    metrics: dict[str, float] = field(default_factory=dict)
    note: str = ""  # the current check's line about its metric
    saw_data: bool = False


class Student:
    def __init__(self, context: PartContext, rng: np.random.Generator, with_submission: bool = True) -> None:
        self.rng = rng  # seeded anew for each check, and otherwise on hidden data
        self.package = context.package  # a copy of the submitted files
        self.cores = context.cores  # how many children a long check may usefully run at once
        self._context = context
        self._with_submission = with_submission
        self._connection: Connection | None = None
        self._oracle: Student | None = None

    def call(self, probe: str, what: str, returns: Any, /, **arguments: Any) -> Any:
        """Run probes.<probe>(**arguments) in the child, and return its value as `returns` describes it (see shapes).

        `what` is the call as the student would write it. Arguments are JSON values and numpy arrays.
        The child's generators are seeded from `rng` for each call, and its globals last between calls.
        """
        self._connection = self._connection or self._context.connect(self._with_submission)
        try:
            reply = self._connection.call(probe, arguments, seed=int(self.rng.integers(2**31)))
            if "fault" not in reply:
                return conform(reply.get("value"), returns)
            fault = Fault(**conform(reply["fault"], FAULT))
        except Mismatch as mismatch:
            raise self._blame(Failure(f"{what} gave {mismatch}")) from None
        except ChildLost as lost:
            self.close()
            fault = Fault("limit", str(lost))
        if fault.kind not in FAULT_KINDS:
            fault = Fault("exception", fault.message)
        raise self._blame(Failure(f"{what}: {fault.message}", fault=fault))

    def _blame(self, failure: Failure) -> Exception:
        return failure if self._with_submission else RuntimeError(f"an oracle failed: {failure.message}")

    @contextmanager
    def fresh(self) -> Iterator["Student"]:
        """The same submission in a second child, which shares nothing with the first."""
        other = Student(self._context, self.rng.spawn(1)[0])
        try:
            yield other
        finally:
            other.close()

    @property
    def oracle(self) -> "Student":
        """A child without the submission, whose answers can be trusted: for asking torch's own layers."""
        self._oracle = self._oracle or Student(self._context, self.rng.spawn(1)[0], with_submission=False)
        return self._oracle

    @property
    def data(self) -> Path:
        """The assignment's data folder. If it is hidden, the part's later failures show hints but no messages."""
        self._context.saw_data = True
        return self._context.data.require()

    def record(self, **metrics: float) -> None:
        """Put metrics in the report."""
        self._context.metrics |= {name: float(value) for name, value in metrics.items()}

    def ramp(self, metric: str, value: float) -> float:
        """Record `metric`, and return the share of the points that it earns."""
        self.record(**{metric: value})
        override = self._context.data.targets().get(metric)
        ramp = Ramp(*override) if override else self._context.targets[metric]
        self._context.note = f"{metric} is {value:.4g}: no points at {ramp.zero:g}, full marks at {ramp.full:g}"
        return ramp.share(value)

    def close(self) -> None:
        if self._oracle:
            self._oracle.close()
        if self._connection:
            self._connection.close()
            self._connection = None
