"""Copies a student's work out of another handout's folder, also one from before handouts had a manifest."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from ..submission.layout import is_junk
from . import UpdateError
from .manifest import ANSWERS, MANIFEST, Manifest
from .merging import joined, sections
from .planning import Plan, as_text

STUB = re.compile(r'raise NotImplementedError\("[\w.]+ is not written yet"\)')
Definition = ast.FunctionDef | ast.ClassDef


def plan_carrying(folder: Path, source: Path) -> Plan:
    plan = Plan(folder, Manifest.of(folder))
    source = source.resolve().parent if source.resolve().name == "homework" else source
    if not (source / "homework").is_dir() or source.resolve() == folder.resolve():
        raise UpdateError(f"{source} is not another handout's folder: give the one with your earlier homework/ in it")
    earlier = Manifest.of(source) if (source / MANIFEST).is_file() else None
    if earlier and earlier.made[earlier.latest] > plan.manifest.made[plan.manifest.latest]:
        raise UpdateError(f"{source} is a newer handout than this one: give its zip, not its folder")
    for path in sorted(plan.manifest.originals, key=lambda path: path.endswith(".ipynb")):
        here = plan.read(path) or plan.manifest.originals[path].encode()
        there = (source / path).read_bytes() if (source / path).is_file() else None
        if path == ANSWERS and there:
            written = {title: text for title, text in sections(as_text(here)).items() if "*Your answer*" not in text}
            blank = sections(plan.manifest.originals[path])
            written = {title: text for title, text in written.items() if text != blank.get(title)}
            plan.write_work(path, joined(sections(as_text(here)) | sections(as_text(there)) | written), here)
        elif earlier and there and path in earlier.originals:
            plan.merge_in(path, earlier.originals[path], there, as_text(here))
        elif path.endswith(".ipynb"):
            plan.merge_in(path, as_text(here), here, as_text(here))
        elif there and STUB.search(as_text(here)):
            plan.write_work(path, transplant(as_text(there), as_text(here), f"{source / path}"), here)
    for path in _files(source, "homework", "log"):
        is_ours = path in earlier.digests if earlier else path.endswith(".py")
        if not is_ours and plan.read(path) is None:
            plan.write(path, (source / path).read_bytes())
    for path in list(plan.merged):
        _bring_imports(plan, source, path)
    if not earlier:
        plan.notes.append("Changes to code that was given to you are not copied. Check with: python -m grader homework")
    return plan


def transplant(mine: str, starter: str, label: str) -> str:
    """`starter` with the student's function or class in place of each that has a stub, and all that those need."""
    theirs, ours = _parse(mine, label), _parse(starter, "this folder's copy of it")
    written = {node.name: node for node in theirs if isinstance(node, Definition)}
    pairs = [
        (node, written[node.name])
        for node in ours
        if isinstance(node, Definition) and node.name in written and STUB.search(_text(node, starter))
        if not (isinstance(node, ast.FunctionDef) and STUB.search(_text(written[node.name], mine)))
    ]
    known = {name for node in ours for name in _binds(node)}
    needed: list[ast.stmt] = [node for _, node in pairs]
    for node in needed:  # which grows
        used = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)} - known
        needed += [other for other in theirs if other not in needed and used & _binds(other)]
    extras = [node for node in theirs if node in needed[len(pairs) :]]
    imports = [node for node in extras if isinstance(node, ast.Import | ast.ImportFrom)]
    extras = [node for node in extras if node not in imports]
    lines = starter.split("\n")
    # What follows the last of them in the student's file may need them all, so it stays at the end.
    last = max((node.lineno for _, node in pairs), default=0)
    lines += [f"\n{_text(node, mine)}\n" for node in extras if node.lineno > last]
    for stub, node in reversed(pairs):
        start = max((other.lineno for _, other in pairs if other.lineno < node.lineno), default=0)
        before = [_text(extra, mine) for extra in extras if start < extra.lineno < node.lineno]
        lines[_span(stub)] = ["\n\n\n".join([*before, _text(node, mine) + _new_members(stub, node, starter)])]
    top = next((node for node in ours if not isinstance(node, ast.Expr | ast.Import | ast.ImportFrom)), ours[-1])
    at = max((node.end_lineno or 0 for node in ours if node.lineno < top.lineno), default=0)
    lines[at:at] = [_import_of(node, known) for node in imports]
    return "\n".join(lines)


def _new_members(ours: Definition, theirs: Definition, starter: str) -> str:
    """The methods that a class has gained since the student's handout, at the student's indentation."""
    if not isinstance(ours, ast.ClassDef):
        return ""
    present = {name for node in theirs.body for name in _binds(node)}
    text = "".join(f"\n\n{_text(node, starter)}" for node in ours.body if _binds(node) - present)
    return re.sub(f"^ {{{ours.body[0].col_offset}}}", " " * theirs.body[0].col_offset, text, flags=re.M)


def _import_of(node: ast.Import | ast.ImportFrom, known: set[str]) -> str:
    node.names = [alias for alias in node.names if (alias.asname or alias.name).partition(".")[0] not in known]
    return ast.unparse(node)


def _bring_imports(plan: Plan, source: Path, path: str) -> None:
    """Copy the files that `path` imports and this folder lacks, such as the student's own helpers."""
    imports = re.findall(r"^\s*from (\.+)([\w.]*) import ([\w, ]*)", as_text(plan.read(path) or b""), re.M)
    for dots, module, names in imports if path.endswith(".py") else []:
        home = path.split("/")[: -len(dots)]
        for name in names.split(","):
            parts = [*home, *filter(None, module.split(".")), name.strip().partition(" ")[0]]
            stems = ["/".join(parts[:depth]) for depth in range(2, len(parts) + 1)]
            for file in (stem + ending for stem in stems for ending in (".py", "/__init__.py")):
                if (source / file).is_file() and plan.read(file) is None:
                    plan.write(file, (source / file).read_bytes())
                    _bring_imports(plan, source, file)


def _files(source: Path, *folders: str) -> Iterator[str]:
    for path in sorted(path for folder in folders for path in (source / folder).rglob("*") if path.is_file()):
        if not any(map(is_junk, path.relative_to(source).parts)):
            yield path.relative_to(source).as_posix()


def _parse(text: str, label: str) -> list[ast.stmt]:
    try:
        return ast.parse(text).body
    except (SyntaxError, ValueError) as error:
        raise UpdateError(f"{label} is not valid Python ({error}): fix that, then run this again") from None


def _binds(node: ast.stmt) -> set[str]:
    """The names that a statement defines."""
    if isinstance(node, Definition):
        return {node.name}
    inside = list(ast.walk(node))
    imported = {(each.asname or each.name).partition(".")[0] for each in inside if isinstance(each, ast.alias)}
    is_script = isinstance(node, ast.If) and "__name__" in ast.unparse(node.test)
    assigned = {each.id for each in inside if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    return set() if is_script else imported | assigned


def _span(node: ast.stmt) -> slice:
    return slice(min(each.lineno for each in [node, *getattr(node, "decorator_list", [])]) - 1, node.end_lineno)


def _text(node: ast.stmt, source: str) -> str:
    return "\n".join(source.split("\n")[_span(node)])
