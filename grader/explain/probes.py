"""Inside the child: notes which of the student's lines run, and swaps one function's code for an edit of it."""

import gc
import os
import sys
from pathlib import Path
from types import CodeType, FunctionType

from ..probing import probe
from ..sandbox.places import Finder

_originals: dict[tuple[str, int], list[tuple[FunctionType, CodeType]]] = {}


@probe("noting the lines that run")
def note_lines() -> list[tuple[str, int]]:
    """The lines since the last call. The first call starts the noting, and the second ends it."""
    lines, Finder.lines = Finder.lines, set() if Finder.lines is None else None
    return sorted(lines or ())


@probe("an edit")
def swap_code(file: str, first_line: int, source: str) -> bool:
    """Give the function at `first_line` the code that it has in `source`, and every other its own again."""
    path = os.path.join(Path.cwd(), *file.split("/"))
    for function, code in (pair for pairs in _originals.values() for pair in pairs):
        function.__code__ = code
    if not _originals.get((path, first_line)):
        functions = [each for each in gc.get_objects() if type(each) is FunctionType]
        own = [
            each
            for each in functions
            if (each.__code__.co_filename, each.__code__.co_firstlineno) == (path, first_line)
        ]
        _originals[path, first_line] = [(each, each.__code__) for each in own if each.__name__ != "<lambda>"]
    waiting = [compile(source, path, "exec", dont_inherit=True)]
    while waiting:
        code = waiting.pop()
        waiting += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        for function, original in _originals[path, first_line]:
            if (code.co_name, code.co_firstlineno) == (original.co_name, first_line):
                function.__code__ = code
    for name, module in list(sys.modules.items()):  # a model that a probe keeps was built by the old code
        if name.startswith(("grader.assignments.", "homework.")):
            for value in list(vars(module).values()):
                if hasattr(type(value), "cache_clear"):
                    value.cache_clear()
    return bool(_originals[path, first_line])
