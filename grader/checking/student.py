"""The submission, as a check sees it: something to ask, with no process or pipe in sight."""

import functools
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np

from ..probing import Probe
from ..probing.values import Mismatch, conform
from ..sandbox.connection import ChildLost
from ..sandbox.launcher import SandboxError
from ..sandbox.libraries import LIBRARIES
from ..sandbox.protocol import FAULT_KINDS, Fault
from .failures import LATEST_CALL, Call, Failure
from .ramp import Ramp

Found = TypeVar("Found")


class Child(Protocol):
    def call(self, request: dict[str, Any]) -> dict[str, Any]: ...

    def close(self) -> None: ...


class Data(Protocol):
    """An assignment's data folder."""

    @property
    def hidden_seed(self) -> int | None: ...

    def require(self) -> Path: ...

    def targets(self) -> dict[str, tuple[float, float]]: ...


@dataclass
class PartContext:
    """What the checks of one part share."""

    connect: Callable[[], Child]  # starts a new child
    package: Path
    data: Data
    targets: dict[str, Ramp]
    cores: int
    seeds: tuple[int, ...] = (0,)
    metrics: dict[str, float] = field(default_factory=dict)
    note: str = ""  # the current check's line about its metric
    saw_data: bool = False
    rough: bool = False
    calls: list[Call] | None = None  # all those to the submission, if they are wanted
    impatient: bool = False  # a call that gives no answer ends the check, which then looks no further
    uses: set[str] = field(default_factory=set)  # the names that the probes looked up
    found: dict[object, Any] = field(default_factory=dict)  # by the functions marked `once`

    def rng(self, name: str) -> np.random.Generator:
        return np.random.default_rng([zlib.crc32(name.encode()), *self.seeds])


class Student:
    def __init__(self, context: PartContext, rng: np.random.Generator) -> None:
        self.rng = rng  # seeded anew for each check, and otherwise on hidden data
        self.package = context.package  # a copy of the submitted files
        self.cores = context.cores  # how many children a long check may usefully run at once
        self.rough = context.rough  # an estimate of the trained model's points will do
        self.asked = ""  # the latest call, as the student would write it
        self._context = context
        self._connection: Child | None = None

    def ask(self, probe: Probe[..., Any], arguments: dict[str, Any]) -> Any:
        """Run a probe in the child, whose generators are seeded from `rng`, and whose globals last between calls."""
        return self.repeat(Call(probe, arguments, int(self.rng.integers(2**31))))

    def repeat(self, call: Call) -> Any:
        probe, arguments = call.probe, call.arguments
        self.asked = probe.words(arguments)
        LATEST_CALL.set(call)
        if self._context.calls is not None:
            self._context.calls.append(call)
        self._connection = self._connection or self._context.connect()
        try:
            reply = self._connection.call({"probe": probe.name, "arguments": arguments, "seed": call.seed})
            LATEST_CALL.set(call._replace(where=conform(reply.get("where", ""), str)))
            self._context.uses.update(conform(reply.get("uses", []), list[str])[:500])
            if "fault" not in reply:
                return probe.accept(reply.get("value"))
            fault: Fault = conform(reply["fault"], Fault)
        except Mismatch as mismatch:
            cause = "It returns nothing: a return is missing." if str(mismatch).startswith("None,") else ""
            raise Failure(f"{self.asked} gave {mismatch}", cause=cause) from None
        except ChildLost as lost:
            self.close()
            fault = Fault("limit", str(lost), where=lost.where)
        if fault.kind == "missing" and fault.message in LIBRARIES and not _is_installed(fault.message):
            raise SandboxError(f"it imports {fault.message}, which is allowed but missing: pip install {fault.message}")
        if fault.kind not in FAULT_KINDS:
            fault = Fault("exception", fault.message)
        message = (
            f"{self.asked.rstrip(',')}: {fault.message.rstrip('.')}{f'. Here {fault.shapes}' if fault.shapes else ''}"
        )
        raise RuntimeError(message) if self._context.impatient else Failure(message, cause=fault.cause, fault=fault)

    @contextmanager
    def fresh(self) -> Iterator["Student"]:
        """The same submission in a second child, which shares nothing with the first."""
        other = Student(self._context, self.rng.spawn(1)[0])
        try:
            yield other
        finally:
            other.close()

    @property
    def data(self) -> Path:
        """The assignment's data folder. If it is hidden, the part's later failures show causes but no messages."""
        self._context.saw_data = True
        return self._context.data.require()

    def record(self, **metrics: float) -> None:
        """Put metrics in the report."""
        self._context.metrics |= {name: float(value) for name, value in metrics.items()}

    def counts(self, metric: str) -> bool:
        """Whether the assignment's `choose_targets` took this metric for this data."""
        return metric in self._context.data.targets()

    def target(self, metric: str) -> Ramp:
        """The ramp that holds on this data."""
        own, override = self._context.targets[metric], self._context.data.targets().get(metric)
        return Ramp(*override, own.log) if override else own

    def ramp(self, metric: str, value: float) -> float:
        """Record `metric`, and return the share of the points that it earns."""
        self.record(**{metric: value})
        ramp = self.target(metric)
        self._context.note = f"{metric} is {value:.4g}: no points at {ramp.zero:g}, full marks at {ramp.full:g}"
        return ramp.share(value)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None


def once(function: Callable[[Student], Found]) -> Callable[[Student], Found]:
    """Run it once for a part, with a seed of its own, and give every check its answer or its Failure.

    This is how checks learn of a mistake to allow for, whichever of them are run.
    """

    @functools.wraps(function)
    def cached(student: Student) -> Found:
        context, before = student._context, (student.asked, LATEST_CALL.get())
        if function not in context.found:
            rng, student.rng = student.rng, context.rng(function.__name__)
            try:
                answer: Found | Failure = function(student)
            except Failure as failure:
                answer = failure
            finally:
                student.rng = rng
            context.found[function] = answer, (student.asked, LATEST_CALL.get())
        answer, own = context.found[function]
        student.asked, call = before if before[0] else own  # a message is about the check's own call, if it made one
        LATEST_CALL.set(call)
        if isinstance(answer, Failure):
            raise answer
        return answer

    return cached


def _is_installed(library: str) -> bool:
    from importlib.util import find_spec

    return find_spec(library) is not None
