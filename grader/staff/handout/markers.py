"""Turns a file of the reference solution into the student's: solutions become stubs, and staff blocks go."""

import ast
import io
import re
import tokenize
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from .. import StaffError
from .imports import without_spare_imports

MARKER = re.compile(r"# (BEGIN|END) (SOLUTION|STAFF)")
# A marker that is mistyped at both ends would hand out what lies between them.
LOOKS_LIKE_A_MARKER = re.compile(r"#+\s*(begin|start|end)[\s_-]*(sol|staf)\w*\W*$|#.*(?-i:(BEGIN|END) +S[OT])", re.I)

Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Block:
    kind: str  # SOLUTION or STAFF
    lines: range  # from 1, with both markers


@dataclass
class Stripped:
    text: str = ""  # empty if the file is all staff's
    stubs: list[str] = field(default_factory=list)  # the functions that a student writes, as Class.method
    given: list[str] = field(default_factory=list)  # those that keep their solution
    removed: dict[int, str] = field(default_factory=dict)  # the code that was taken out, by its block's first line
    shown: list[str] = field(default_factory=list)  # the marked code that was left in


def strip(source: str, label: str, is_given: Callable[[str], bool] = lambda function: False) -> Stripped:
    """The student's version of `source`. A given function keeps its solution, and the staff code that it uses."""
    tree = _parse(source, label, "")
    functions = dict(_functions(tree))
    lines = ["", *io.StringIO(source)]  # so that lines[n] is line n
    blocks, result = find_blocks(source, label), Stripped()
    owners = {block: _owner(block, functions, lines, label) for block in blocks if block.kind == "SOLUTION"}
    given = [block for block, owner in owners.items() if is_given(owner)]
    kept = {line for block in given for line in block.lines[1:-1]}
    kept |= _used_by(kept, tree, blocks, lines) if kept else set()
    output, position = [], 1
    for block in blocks:
        output += lines[position : block.lines.start]
        position = block.lines.stop
        shown = "".join(lines[line] for line in block.lines if line in kept)
        result.shown.append(shown)
        result.removed[block.lines.start] = "".join(lines[line] for line in block.lines[1:-1] if line not in kept)
        if block in given:
            result.given.append(owners[block])
        elif block in owners:
            result.stubs.append(owners[block])
            indent = lines[block.lines.start].partition("#")[0]
            shown = f'{indent}raise NotImplementedError("{owners[block]} is not written yet")\n'
        output += io.StringIO(shown)
        while lines[position : position + 1] == output[-1:] == ["\n"]:
            output.pop()  # where a block was, the gap after it is enough
    text = "".join(output + lines[position:])
    result.text = (f"{text.strip()}\n" if text.strip() else "") if blocks else source
    if blocks:
        _parse(result.text, label, " once its marked blocks are taken out")
        solutions = "".join(result.removed[block.lines.start] for block in owners)
        result.text = without_spare_imports(result.text, source, solutions)
    return result


def find_blocks(source: str, label: str) -> list[Block]:
    blocks: list[Block] = []
    opened: tuple[str, int] | None = None
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type != tokenize.COMMENT or not LOOKS_LIKE_A_MARKER.match(token.string):
            continue
        line = token.start[0]
        if not (marker := MARKER.fullmatch(token.line.strip())):
            raise StaffError(f"{label}:{line}: write a marker like `# BEGIN SOLUTION`, on a line of its own")
        edge, kind = marker.groups()
        if opened and (edge, kind) != ("END", opened[0]):
            raise StaffError(f"{label}:{line}: {edge} {kind} comes before the END of line {opened[1]}'s {opened[0]}")
        if edge == "END" and not opened:
            raise StaffError(f"{label}:{line}: END {kind} has no BEGIN {kind}")
        if opened:
            blocks.append(Block(kind, range(opened[1], line + 1)))
        opened = None if opened else (kind, line)
    if opened:
        raise StaffError(f"{label}:{opened[1]}: BEGIN {opened[0]} has no END {opened[0]}")
    return blocks


def _parse(source: str, label: str, when: str) -> ast.Module:
    try:
        return ast.parse(source)
    except SyntaxError as error:
        raise StaffError(f"{label}:{error.lineno}: this is not valid Python{when} ({error.msg})") from None


def _functions(node: ast.AST, prefix: str = "") -> Iterator[tuple[Function, str]]:
    """Each function with its dotted name, outer ones first."""
    for child in ast.iter_child_nodes(node):
        name = f"{prefix}{child.name}" if isinstance(child, Function | ast.ClassDef) else ""
        if isinstance(child, Function):
            yield child, name
        yield from _functions(child, f"{name}." if name else prefix)


def _owner(block: Block, functions: dict[Function, str], lines: list[str], label: str) -> str:
    """The name of the innermost function that holds all of a solution block's code."""
    code = [line for line in block.lines if lines[line].strip() and not lines[line].lstrip().startswith("#")]
    for function, name in reversed(functions.items()):
        if code and function.lineno < code[0] and code[-1] <= (function.end_lineno or 0):
            if function.body[0].lineno in block.lines and ast.get_docstring(function):
                raise StaffError(f"{label}:{block.lines.start}: begin after the docstring, which students need")
            return name
    raise StaffError(f"{label}:{block.lines.start}: a solution block must hold code, all inside one function")


def _definitions(tree: ast.Module) -> Iterator[tuple[str, range]]:
    """The name and the lines of each function, and of each variable of the module or of a class."""
    for function, _ in _functions(tree):
        first = min(node.lineno for node in [function, *function.decorator_list])
        yield function.name, range(first, (function.end_lineno or 0) + 1)
    scopes = (node for node in ast.walk(tree) if isinstance(node, ast.Module | ast.ClassDef))
    for node in (node for scope in scopes for node in scope.body if isinstance(node, ast.Assign | ast.AnnAssign)):
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            yield ast.unparse(target), range(node.lineno, (node.end_lineno or 0) + 1)


def _used_by(given: set[int], tree: ast.Module, blocks: list[Block], lines: list[str]) -> set[int]:
    """The lines of the staff definitions that the given lines lead to, unless students have one of that name."""
    staff = {line for block in blocks if block.kind == "STAFF" for line in block.lines}
    definitions = list(_definitions(tree))
    open_names = {name for name, own in definitions if own.start not in staff}
    waiting = {(name, own) for name, own in definitions if name not in open_names}
    needed: set[int] = set()
    while True:
        words = set(re.findall(r"\w+", "".join(lines[line].partition("#")[0] for line in given | needed)))
        used = {(name, own) for name, own in waiting if name in words}
        if not used:
            return needed
        waiting -= used
        for _, own in used:
            stop = own.stop
            while not lines[stop].strip():  # with the blank lines after it; the END marker stops this
                stop += 1
            needed.update(range(own.start, stop))
