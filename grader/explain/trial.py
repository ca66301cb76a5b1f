"""A child in which one edit after another is tried."""

import enum
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checking import Check, Failure, close
from ..checking.failures import Call
from ..part_run import PartRun
from ..sandbox import protocol
from .edits import Edit
from .probes import note_lines, swap_code


@dataclass(frozen=True)
class Candidate:
    cost: float
    file: str
    source: bytes
    function: tuple[int, int, int]  # its code's first line, and the lines of the outermost statement that holds it
    statement: int
    edit: Edit

    def text(self, edited: bool = True) -> str:
        """Only the statement that holds the function, at its own line, which is quicker to compile."""
        lines = self.source.splitlines(keepends=True)
        _, first, last = self.function
        start, end = sum(map(len, lines[: first - 1])), sum(map(len, lines[last:]))
        whole = self.edit.apply(self.source) if edited else self.source
        return "\n" * (first - 1) + whole[start : len(whole) - end].decode()


class Promise(enum.Enum):
    HOPELESS, UNLIKELY, WORTH_TRYING = range(3)


class Trial:
    def __init__(self, run: PartRun, failed: Check) -> None:
        self._run, self._failed = run.again([swap_code.function.__module__]), failed
        self._student, self._failure = self._run.student(), run.failures.get(failed)
        self._seconds = 1 + 3 * min(run.seconds[failed], 2)
        # A check may compare two answers, so the mistake can lie in the call before the one that failed.
        last, calls = self._failure and self._failure.call, run.calls or []
        places = [place for place, call in enumerate(calls) if last and call.arguments is last.arguments]
        self._calls = calls[max(0, places[0] - 1) : places[0] + 1][::-1] if places else []
        self._before: list[Any] | None = None  # their answers without an edit

    def close(self) -> None:
        self._student.close()

    def lines_run(self) -> set[tuple[str, int]]:
        with suppress(Failure):
            note_lines(self._student)
            self._run.passes(self._failed, self._student, 10)
            return set(note_lines(self._student))
        return set()

    def swap(self, candidate: Candidate) -> bool:
        """Put the edit in place of the last one. Returns whether that could be done."""
        place = candidate.file, candidate.function[0]
        with suppress(Failure):
            self._run.allow(5)
            if self._before is not None and swap_code(self._student, *place, candidate.text()):
                return True
            self._run.forget()
            self._run.passes(self._failed, self._student, 5)  # a new child has not imported the file yet
            if swap_code(self._student, *place, candidate.text(edited=False)):
                self._before = self._before or [self._answer(call) for call in self._calls]
                return swap_code(self._student, *place, candidate.text())
        return False

    def promise(self) -> Promise:
        """What the failing call alone says of the edit, which is far quicker than the check."""
        if not (self._calls and self._before and self._failure):
            return Promise.WORTH_TRYING
        answer, actual, expected = self._answer(self._calls[0]), self._failure.actual, self._failure.expected
        if isinstance(answer, Failure):
            return Promise.HOPELESS
        if _same(answer, self._before[0]):
            unchanged = all(map(_same, map(self._answer, self._calls[1:]), self._before[1:]))
            return Promise.UNLIKELY if unchanged else Promise.WORTH_TRYING
        if actual is not None and expected is not None and _is_near(self._before[0], actual):
            return Promise.WORTH_TRYING if _is_near(answer, expected) else Promise.UNLIKELY
        return Promise.WORTH_TRYING

    def passes(self, seconds: dict[Check, float]) -> bool:
        """Whether all these checks pass. Each may take a few times as long as it took before."""
        self._run.forget()
        return all(
            self._run.passes(check, self._student, 1 + 3 * usual, impatient=check is self._failed)
            for check, usual in seconds.items()
        )

    def _answer(self, call: Call) -> Any:
        self._run.allow(self._seconds)
        try:
            return self._student.repeat(call)
        except Failure as failure:
            return failure


def _same(a: Any, b: Any) -> bool:
    return protocol.encode(a) == protocol.encode(b)


def _is_near(answer: Any, value: Any) -> bool:
    return isinstance(answer, float | np.ndarray) and close(answer, value, 1e-3)
