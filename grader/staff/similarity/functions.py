"""A file's functions as lists of statements, in a form that new names, comments and layout don't change."""

import ast
import builtins
import functools
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from .own_code import is_docstring, parse

BUILTINS = frozenset(vars(builtins)) - {"id", "input", "next", "dir", "iter", "all", "chr", "_"}  # common as names
TELLS_NOTHING = (ast.Pass, ast.Import, ast.ImportFrom, ast.Global, ast.Nonlocal, ast.Try)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
NESTED = ("body", "orelse", "finalbody", "handlers", "cases")


class Statement(NamedTuple):
    """Of a compound statement, only the head."""

    digest: int
    size: int  # in names, constants and operations
    first: int
    last: int


class Function(NamedTuple):
    file: str
    name: str
    first: int
    last: int
    statements: list[Statement]


def functions_of(file: str, source: str, given: frozenset[int] = frozenset()) -> list[Function]:
    """Without the statements whose digests are `given`. A nested function counts with the one around it."""
    found = []
    for name, node in _definitions(parse(source), ""):
        if statements := [each for each in _statements(node) if each.digest not in given]:
            found.append(Function(file, name, node.lineno, node.end_lineno or node.lineno, statements))
    return found


@functools.cache
def digests(*sources: str) -> frozenset[int]:
    return frozenset(each.digest for source in sources for f in functions_of("", source) for each in f.statements)


def _definitions(parent: ast.Module | ast.ClassDef, prefix: str) -> Iterator[tuple[str, ast.stmt]]:
    for node in parent.body:
        if isinstance(node, ast.ClassDef):
            yield from _definitions(node, f"{prefix}{node.name}.")
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield prefix + node.name, node
        elif hasattr(node, "body"):  # such as a script's `if __name__ == "__main__"`
            yield f"{prefix}(outside functions)", node


def _statements(top: ast.stmt) -> Iterator[Statement]:
    waiting: list[ast.AST] = [top]
    while waiting:
        node = waiting.pop()
        waiting += reversed([child for field in NESTED for child in getattr(node, field, ())])
        if isinstance(node, ast.stmt) and not (isinstance(node, TELLS_NOTHING + DEFINITIONS) or is_docstring(node)):
            words, last = _words(node)
            if words[1:3] != ["Call", "print"]:
                yield Statement(zlib.crc32(" ".join(words).encode(errors="replace")), len(words), node.lineno, last)


def _words(statement: ast.stmt) -> tuple[list[str], int]:
    """The statement's tree, with its names numbered as they come, and its last line."""
    words, last = [type(statement).__name__.removeprefix("Ann")], statement.lineno
    names: dict[str, int] = {}
    left_out = (*NESTED, "annotation")
    fields = [value for field, value in ast.iter_fields(statement) if field not in left_out]
    waiting = [node for value in fields for node in (value if isinstance(value, list) else [value])][::-1]
    while waiting:
        node = waiting.pop()
        if not isinstance(node, ast.AST) or isinstance(node, ast.expr_context):
            continue
        last = max(last, getattr(node, "end_lineno", None) or 0)
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == "self":
            words.append(f"${names.setdefault(f'.{node.attr}', len(names))}.")
        elif isinstance(node, ast.Name):
            words.append(node.id if node.id in BUILTINS else f"${names.setdefault(node.id, len(names))}")
        elif isinstance(node, ast.Constant):
            is_long = abs(node.value) > 1e18 if isinstance(node.value, int) else len(str(node.value)) > 8
            words.append("constant" if is_long else repr(node.value))
        else:
            words.append(f".{node.attr}" if isinstance(node, ast.Attribute) else type(node).__name__)
            waiting += reversed(list(ast.iter_child_nodes(node)))
    return words, last
