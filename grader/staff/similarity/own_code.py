"""The lines that a student wrote: a file without the starter's statements, its imports and its docstrings."""

import ast
import functools
import warnings
from collections.abc import Iterator

Lines = list[tuple[int, str]]  # each with its number in the file


def own_lines(source: str, starter: frozenset[tuple[str, ...]] = frozenset()) -> Lines:
    """`starter` holds the starter's `statements`. A file that does not parse is kept whole."""
    lines, tree = source.split("\n"), parse(source)
    dropped: set[int] = set()
    for node in _members(tree):
        if isinstance(node, ast.Import | ast.ImportFrom) or _text(node, lines) in starter:
            dropped.update(_span(node))
        elif isinstance(node, ast.FunctionDef) and is_docstring(node.body[0]) and node.body[0].lineno > node.lineno:
            dropped.update(_span(node.body[0]))
        elif is_docstring(node):
            dropped.update(_span(node))
    return [(number, line) for number, line in enumerate(lines, 1) if line.strip() and number not in dropped]


@functools.cache
def statements(*sources: str) -> frozenset[tuple[str, ...]]:
    """Every function, method and other statement outside a function, whatever its indentation."""
    found: set[tuple[str, ...]] = set()
    for source in sources:
        lines = source.split("\n")
        found.update(_text(node, lines) for node in _members(parse(source)))
    return frozenset(found)


def parse(source: str) -> ast.Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


def _members(parent: ast.Module | ast.ClassDef) -> Iterator[ast.stmt]:
    for node in parent.body:
        yield node
        if isinstance(node, ast.ClassDef):
            yield from _members(node)


def is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _span(node: ast.stmt) -> range:
    first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
    return range(first, (node.end_lineno or first) + 1)


def _text(node: ast.stmt, lines: list[str]) -> tuple[str, ...]:
    span = _span(node)
    return tuple(filter(None, map(str.strip, lines[span.start - 1 : span.stop - 1])))
