"""Takes out the imports that only removed code needed. They would be clutter, and some would hint at the solution."""

import ast
import re
from collections.abc import Iterator

Import = ast.Import | ast.ImportFrom


def without_spare_imports(text: str, source: str, solutions: str) -> str:
    """`text` is what is left of `source`. What `solutions` took from torch or homework/ stays: students need it too."""
    original, wanted = _names(ast.parse(source)), set(re.findall(r"\w+", solutions))
    while True:
        tree = ast.parse(text)
        spare = original - _names(tree)
        for node, parent in _imports(tree):
            kept = [
                alias
                for alias in node.names
                if _bound(alias) not in spare or (_bound(alias) in wanted and _is_a_tool(node, alias))
            ]
            if kept != node.names:
                node.names = kept
                is_emptied = not kept and isinstance(parent, ast.If) and len(parent.body) == 1
                text = _replaced(text, parent if is_emptied else node, ast.unparse(node) if kept else "")
                break
        else:
            return re.sub(r"^(from \..*\n)\n(?=from \.)", r"\1", text, flags=re.M)  # the gap that a staff block left


def _imports(tree: ast.Module) -> Iterator[tuple[Import, ast.stmt]]:
    """Each import at the top of the file, with itself or the `if TYPE_CHECKING` that holds it."""
    for statement in tree.body:
        is_guard = isinstance(statement, ast.If) and ast.unparse(statement.test) == "TYPE_CHECKING"
        for node in statement.body if isinstance(statement, ast.If) and is_guard else [statement]:
            if isinstance(node, Import):
                yield node, statement


def _names(tree: ast.Module) -> set[str]:
    """The names that the code uses, with those of annotations in quotes."""
    nodes = list(ast.walk(tree))
    annotations = filter(None, (getattr(node, field, None) for node in nodes for field in ("annotation", "returns")))
    quoted = re.findall(r"\w+", " ".join(map(ast.unparse, annotations)))
    return {*quoted, *(node.id for node in nodes if isinstance(node, ast.Name))}


def _bound(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _is_a_tool(node: Import, alias: ast.alias) -> bool:
    if isinstance(node, ast.Import):
        return alias.name.partition(".")[0] == "torch"
    return node.level > 0 or node.module == "torch"


def _replaced(text: str, node: ast.stmt, code: str) -> str:
    lines = text.split("\n")
    before, after = lines[: node.lineno - 1], lines[node.end_lineno :]
    if not code and before[-1:] == after[:1] == [""]:  # a whole group of imports has gone
        before.pop()
    return "\n".join([*before, *([" " * node.col_offset + code] if code else []), *after])
