"""Inside the child: which of the student's functions made an answer."""

import os
import sys
from collections.abc import Collection
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, ClassVar

PATIENCE = 3000  # calls to look at, after the first of the student's. Tracing slows everything down


def own_file(filename: str, folder: Path) -> str:
    """A file of the submission as "homework/FILE.py", and "" for any other."""
    inside = filename.removeprefix(f"{folder}{os.sep}")
    return inside.replace(os.sep, "/") if inside != filename and inside.endswith(".py") else ""


class Finder:
    """In a `with` block, notes the first of the student's functions to run that has one of `names`, or else any."""

    lines: ClassVar[set[tuple[str, int]] | None] = None  # while this is a set, it gets every line that runs

    def __init__(self, folder: Path, names: Collection[str]) -> None:
        self._folder, self._prefix, self._names = folder, f"{folder}{os.sep}", names
        self._code: CodeType | None = None
        self._calls = 0

    def __enter__(self) -> "Finder":
        sys.settrace(self._on_call if self.lines is None else self._on_line)
        return self

    def __exit__(self, *_: object) -> None:
        if sys.gettrace() in (self._on_call, self._on_line):  # a debugger may have taken over
            sys.settrace(None)

    @property
    def where(self) -> str:
        return f"{own_file(self._code.co_filename, self._folder)}:{self._code.co_firstlineno}" if self._code else ""

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        if self.lines is None or not (file := own_file(frame.f_code.co_filename, self._folder)):
            return None
        self.lines.add((file, frame.f_lineno))
        return self._on_line

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> None:
        code = frame.f_code
        self._calls += self._code is not None and self._code.co_name != "__init__"
        if code.co_filename.startswith(self._prefix) and not code.co_name.startswith("<"):
            if code.co_name in self._names:
                self._code, self._calls = code, PATIENCE
            elif self._code is None or (self._code.co_name == "__init__" != code.co_name):
                self._code = code
        if self._calls >= PATIENCE:
            sys.settrace(None)
