"""Which parts a saved change can affect, worked out from the names that the student's code mentions."""

import ast
import copy
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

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


def affected_names(before: Snapshot, after: Snapshot, files: Iterable[str]) -> set[str]:
    """The top-level names in `files` whose behaviour may have changed, with EVERYTHING if that can't be narrowed."""
    names: set[str] = set()
    try:
        trees = {file: ast.parse(after[file]) for file in files if file.endswith(".py") and file in after}
        for file in files:
            if before.get(file) != after.get(file):
                old, new = ast.parse(before[file]), trees[file]
                if ast.dump(_outline(old)) != ast.dump(_outline(new)):
                    return {EVERYTHING}
                pairs = zip(old.body, new.body, strict=True)
                names |= {name for a, b in pairs if ast.dump(a) != ast.dump(b) for name in _defined(b)}
    except (KeyError, SyntaxError, ValueError, RecursionError):
        return {EVERYTHING}
    uses = [use for tree in trees.values() for node in tree.body for use in _uses(node)] if names else []
    while more := {name for defined, mentioned in uses if mentioned & names for name in defined} - names:
        names |= more
    return names


def reachable(after: Snapshot, own: set[str]) -> set[str]:
    """`own`, with the other files and folders of the package that their imports name."""
    found, waiting = {*own, "__init__.py"}, list(own)
    while waiting:
        source = after[waiting.pop()]
        imports = b" ".join(
            re.findall(rb"^\s*(?:from (?:\.|homework)|import homework).*|import_module\(.*", source, re.M)
        )
        words = set(re.findall(r"\w+", imports.decode(errors="replace")))
        more = {each for each in after if each not in found and Path(each).parts[0].removesuffix(".py") in words}
        found |= more
        waiting += more
    return found


def _outline(tree: ast.Module) -> ast.Module:
    """All that runs when the file is imported: the file without its functions' bodies."""
    outline = copy.deepcopy(tree)
    for node in ast.walk(outline):
        if isinstance(node, ast.FunctionDef):
            node.body = []
    return outline


def _defined(node: ast.stmt) -> set[str]:
    return {node.name} if isinstance(node, ast.FunctionDef | ast.ClassDef) else {EVERYTHING}


def _uses(node: ast.stmt) -> Iterator[tuple[set[str], set[str]]]:
    """The names that a top-level statement defines, with those that it mentions."""
    for each in ast.walk(node):
        if isinstance(each, ast.alias) and each.asname:
            yield {each.asname}, {each.name}
    if isinstance(node, ast.Import | ast.ImportFrom) or ast.unparse(getattr(node, "test", ast.Pass())).startswith(
        "__name__ =="
    ):
        return
    in_code = {getattr(each, "id", None) or getattr(each, "attr", "") for each in ast.walk(node)}
    if isinstance(node, ast.FunctionDef | ast.ClassDef):  # it may name a function in a string, as for getattr
        in_code |= {
            each.value for each in ast.walk(node) if isinstance(each, ast.Constant) and isinstance(each.value, str)
        }
        at_import = ast.walk(_outline(ast.Module([node], [])))
        yield (
            {EVERYTHING},
            {ast.unparse(each.func).rpartition(".")[2] for each in at_import if isinstance(each, ast.Call)},
        )
    yield _defined(node), in_code
