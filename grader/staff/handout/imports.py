"""Takes out the imports that only the solutions needed. They would be clutter, and some would hint at the solution."""

import ast
import re

Import = ast.Import | ast.ImportFrom


def without_spare_imports(text: str, source: str) -> str:
    """`text` is what is left of `source`. What comes from torch or homework/ stays: students need it too."""
    tree = ast.parse(text)
    spare = _names(ast.parse(source)) - _names(tree)
    for node in reversed([node for node in tree.body if isinstance(node, Import)]):
        kept = [alias for alias in node.names if _bound(alias) not in spare or _is_a_tool(node, alias)]
        if kept != node.names:
            node.names = kept
            text = _replaced(text, node, ast.unparse(node) if kept else "")
    return text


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
    return "\n".join([*before, *([code] if code else []), *after])
