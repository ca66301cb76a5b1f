"""Which parts a saved change can affect, worked out from the names that the student's code mentions."""

import ast
import copy
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .submission import layout

Snapshot = dict[str, bytes]  # by path in the package: a source's bytes, or another file's size and time
WRITTEN_WORK = (".md", ".pdf", ".png", ".jpg", ".jpeg", ".ipynb", "~", ".swp", ".partial")
EVERYTHING = "*"


def snapshot(package: Path) -> Snapshot:
    found = {}
    for path in package.rglob("*"):
        name = path.relative_to(package)
        if layout.belongs(name.parts) and not path.name.lower().endswith(WRITTEN_WORK):
            try:
                if path.is_file():
                    stamp = f"{path.stat().st_size} {path.stat().st_mtime_ns}".encode()
                    found[name.as_posix()] = path.read_bytes() if path.suffix == ".py" else stamp
            except OSError:  # an editor is replacing it, and we will hear of that
                continue
    return found


def affected_names(before: Snapshot, after: Snapshot) -> set[str]:
    """The top-level names whose behaviour may have changed, and the modules whose import may have. Or EVERYTHING."""
    names: set[str] = set()
    try:
        for file in after:
            if file.endswith(".py") and before[file] != after[file]:
                old, new = ast.parse(before[file]), ast.parse(after[file])
                if ast.dump(_outline(old)) != ast.dump(_outline(new)):
                    names.add(_module(file))
                else:
                    pairs = zip(old.body, new.body, strict=True)
                    names |= {_defined(b, file) for a, b in pairs if ast.dump(a) != ast.dump(b)}
    except (SyntaxError, ValueError, RecursionError):
        return {EVERYTHING}
    uses = [use for file, source in after.items() if file.endswith(".py") for use in _uses_in(file, source)]
    while more := {defined for defined, mentioned in uses if mentioned & names} - names:
        names |= more
    return names


def _module(file: str) -> str:
    return f"homework/{file}".removesuffix(".py").removesuffix("/__init__").replace("/", ".")


@functools.lru_cache(maxsize=500)
def _uses_in(file: str, source: bytes) -> list[tuple[str, set[str]]]:
    try:
        return [use for node in ast.parse(source).body for use in _uses(node, file)]
    except (SyntaxError, ValueError, RecursionError):  # nothing in it can run
        return []


def _outline(node: Any) -> Any:
    """All that runs when the file is imported: the module or class without its functions' bodies."""
    if not isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
        return node
    outline = copy.copy(node)
    outline.body = [] if isinstance(node, ast.FunctionDef) else [*map(_outline, node.body)]
    return outline


def _defined(node: ast.stmt, file: str) -> str:
    return node.name if isinstance(node, ast.FunctionDef | ast.ClassDef) else _module(file)


def _uses(node: ast.stmt, file: str) -> Iterator[tuple[str, set[str]]]:
    """What a top-level statement defines, with the names that it mentions."""
    yield from ((each.asname, {each.name}) for each in ast.walk(node) if isinstance(each, ast.alias) and each.asname)
    if isinstance(node, ast.If) and ast.unparse(node.test).startswith("__name__ =="):
        return
    mentioned = {getattr(each, "id", None) or getattr(each, "attr", "") for each in ast.walk(node)}
    if isinstance(node, ast.FunctionDef | ast.ClassDef):  # it may name a function in a string, as for getattr
        constants = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
        mentioned |= {value for value in constants if isinstance(value, str)}
        outline = ast.walk(_outline(node))
        at_import = [each.func for each in outline if isinstance(each, ast.Call)] + node.decorator_list
        yield _module(file), {ast.unparse(each).rpartition(".")[2] for each in at_import}
    yield _defined(node, file), mentioned
