"""Inside the child: shows that a `while` loop will never end, so that no one has to wait for the time limit.

Once a call has run for a while, its loops are followed for a moment. A loop that comes back to its first line with all
that it can read unchanged, and has used nothing like a clock or a file, will do so for ever. Where there is any doubt,
nothing is said, and the time limit decides.
"""

import ast
import functools
import linecache
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from .fingerprint import PURE, fingerprint, is_pure
from .places import own_file

FIRST_LOOK = 0.3  # seconds of CPU into a call. Each later look comes after twice as long
LOOK_SHARE = 0.05  # of the time since the last look, so that a slow solution is hardly slowed
IMPURE_FUNCTIONS = {"print", "input", "id", "iter", "eval", "exec", "locals", "vars", "seed"}  # unless torch calls them
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp)


class Loop(NamedTuple):
    lines: range
    reads: frozenset[str]
    counters: frozenset[str]  # names that are only added to, which can't end the loop
    idle: bool  # it is `while True: pass`, which a tracer never sees go round


class LoopWatcher:
    """Calls `found` from the first line of an endless loop in a file under `folder`."""

    def __init__(self, folder: Path, found: Callable[[], None]) -> None:
        self._folder, self._found = folder, found
        self._wait = FIRST_LOOK
        self._followed: dict[FrameType, Any] = {}  # each with the tracer that it had
        self._seen: dict[tuple[FrameType, Loop], set[bytes]] = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        if sys.platform == "win32":  # it has no such timer
            yield
            return
        signal.signal(signal.SIGVTALRM, self._on_timer)
        self._wait = FIRST_LOOK
        _set_timer(self._wait)
        try:
            yield
        finally:
            _set_timer(0)
            self._look_away()

    def _on_timer(self, _: int, running: FrameType | None) -> None:
        if self._followed or not self._look(running):
            self._look_away()
            self._wait *= 2
            _set_timer(self._wait)
        else:
            _set_timer(LOOK_SHARE * self._wait)

    def _look(self, running: FrameType | None) -> bool:
        alarm = sys.platform != "win32" and signal.getitimer(signal.ITIMER_REAL)[0]
        if alarm or threading.active_count() > 1 or sys.getprofile():  # a loop may be waiting for the first two
            return False
        for frame, line in traceback.walk_stack(running):
            if own_file(file := frame.f_code.co_filename, self._folder):
                for loop in _loops(file):
                    if line in loop.lines and frame.f_code.co_firstlineno <= loop.lines.start:
                        if loop.idle:
                            self._found()
                        self._seen[frame, loop] = set()
                        self._followed.setdefault(frame, frame.f_trace)
                        frame.f_trace = self._on_line
        if self._followed:
            sys.settrace(sys.gettrace() or _no_new_frames)
            sys.setprofile(self._on_call)
        return bool(self._followed)

    def _look_away(self) -> None:
        if self._followed:
            sys.setprofile(None)
            if sys.gettrace() is _no_new_frames:
                sys.settrace(None)
            for frame, tracer in self._followed.items():
                frame.f_trace = tracer
            self._followed, self._seen = {}, {}

    def _on_line(self, frame: FrameType, event: str, _: Any) -> Any:
        for (owner, loop), seen in list(self._seen.items()):
            if owner is not frame:
                continue
            if event != "line" or frame.f_lineno not in loop.lines:  # it has left the loop, or has yielded
                seen.clear()
            elif frame.f_lineno == loop.lines.start:
                state = fingerprint(_what_it_reads(frame, loop), lambda: bool(self._followed))
                if state in seen:
                    self._found()
                if state:
                    seen.add(state)
        return frame.f_trace

    def _on_call(self, frame: FrameType, event: str, function: Any) -> None:
        caller = str(frame.f_globals.get("__name__"))
        if event == "c_call":
            pure = is_pure(function) and (function.__name__ not in IMPURE_FUNCTIONS or caller.startswith("torch"))
        else:
            pure = event != "call" or caller.lstrip("_").partition(".")[0] in PURE
        for seen in () if pure else self._seen.values():
            seen.clear()


def _set_timer(seconds: float) -> None:
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds)


def _no_new_frames(*_: Any) -> None:
    """A frame's own tracer is called only while there is a global one."""


def _what_it_reads(frame: FrameType, loop: Loop) -> list[Any]:
    return [
        (name, value)
        for name, value in sorted(frame.f_locals.items())
        if name in loop.reads or (name in loop.counters and type(value) not in (int, float))
    ]


@functools.cache
def _loops(file: str) -> list[Loop]:
    loops = []
    with suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse("".join(linecache.getlines(file)))):
            if isinstance(node, ast.While):
                inside = list(ast.walk(node))
                # From Python 3.12 a comprehension goes round on its own line, with a place that can't be seen.
                if not any(isinstance(each, COMPREHENSIONS) and each.lineno == node.lineno for each in inside):
                    idle = ast.unparse(node).split() in (["while", test, "pass"] for test in ("True:", "1:"))
                    loops.append(Loop(range(node.lineno, (node.end_lineno or 0) + 1), *_names(inside), idle))
    return loops


def _names(nodes: list[ast.AST]) -> tuple[frozenset[str], frozenset[str]]:
    reads = {node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store)}
    counters: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            (counters if isinstance(node.op, ast.Add | ast.Sub) else reads).add(node.target.id)
    return frozenset(reads), frozenset(counters)
