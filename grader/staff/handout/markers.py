"""Turns a file of the reference solution into the student's, in which each solution block is a stub."""

import ast
import io
import re
import tokenize
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from .. import StaffError
from .imports import without_spare_imports

BEGIN, END = "# BEGIN SOLUTION", "# END SOLUTION"
# A marker that is mistyped at both ends would hand out what lies between them.
LOOKS_LIKE_A_MARKER = re.compile(r"#+\s*(begin|start|end)[\s_-]*(sol|staf)\w*\W*$|#.*(?-i:(BEGIN|END) +S[OT])", re.I)

Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass
class Stripped:
    text: str = ""
    stubs: list[str] = field(default_factory=list)  # the functions that a student writes, as Class.method
    removed: dict[int, str] = field(default_factory=dict)  # the code that was taken out, by its block's first line
    shown: list[str] = field(default_factory=list)  # the solutions of the given functions, which were left in


def strip(source: str, label: str, is_given: Callable[[str], bool] = lambda function: False) -> Stripped:
    """The student's version of `source`. A given function keeps its solution."""
    functions = dict(_functions(_parse(source, label, "")))
    lines = ["", *io.StringIO(source)]  # so that lines[n] is line n
    result, position = Stripped(), 1
    for block in find_blocks(source, label):
        owner, code = _owner(block, functions, lines, label), "".join(lines[line] for line in block[1:-1])
        if is_given(owner):
            result.shown.append(code)
        else:
            result.stubs.append(owner)
            result.removed[block.start] = code
            code = f'{lines[block.start].partition("#")[0]}raise NotImplementedError("{owner} is not written yet")\n'
        result.text += "".join(lines[position : block.start]) + code
        position = block.stop
    result.text += "".join(lines[position:])
    if result.stubs:
        _parse(result.text, label, " once its solution blocks are taken out")
        result.text = without_spare_imports(result.text, source)
    return result


def find_blocks(source: str, label: str) -> list[range]:
    """The lines of each solution block, from 1 and with both markers."""
    blocks, opened = [], 0
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type != tokenize.COMMENT or not LOOKS_LIKE_A_MARKER.match(token.string):
            continue
        line, marker = token.start[0], token.line.strip()
        if "staf" in marker.lower():
            raise StaffError(f"{label}:{line}: students would get this block: move code that is for staff to tuned/")
        if marker not in (BEGIN, END):
            raise StaffError(f"{label}:{line}: write a marker like `{BEGIN}`, on a line of its own")
        if marker == BEGIN and opened:
            raise StaffError(f"{label}:{line}: BEGIN SOLUTION comes before the END of line {opened}'s block")
        if marker == END and not opened:
            raise StaffError(f"{label}:{line}: END SOLUTION has no BEGIN SOLUTION")
        blocks += [range(opened, line + 1)] if opened else []
        opened = 0 if opened else line
    if opened:
        raise StaffError(f"{label}:{opened}: BEGIN SOLUTION has no END SOLUTION")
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


def _owner(block: range, functions: dict[Function, str], lines: list[str], label: str) -> str:
    """The name of the innermost function that holds all of a solution block's code."""
    code = [line for line in block if lines[line].strip() and not lines[line].lstrip().startswith("#")]
    for function, name in reversed(functions.items()):
        if code and function.lineno < code[0] and code[-1] <= (function.end_lineno or 0):
            if function.body[0].lineno in block and ast.get_docstring(function):
                raise StaffError(f"{label}:{block.start}: begin after the docstring, which students need")
            return name
    raise StaffError(f"{label}:{block.start}: a solution block must hold code, all inside one function")
