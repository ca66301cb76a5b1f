"""Small edits of a student's function, each with how unlikely it is to be the fix. Nothing here runs their code."""

import ast
import copy
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .mix_ups import KEYWORDS, MODULES, OPERATORS, RELATIVES, WRAPPINGS

Function = ast.FunctionDef
Change = tuple[float, str, ast.AST | str]  # the cost, what to look at, and what replaces a node


@dataclass(frozen=True)
class Edit:
    cost: float
    line: int
    look_at: str
    start: int  # in the file's bytes
    end: int
    text: bytes

    def apply(self, source: bytes) -> bytes:
        return source[: self.start] + self.text + source[self.end :]


class Editor:
    """The edits of one function. `owner` is its class, or else the module."""

    def __init__(self, source: bytes, module: ast.Module, owner: ast.AST, function: Function) -> None:
        self._source, self._function = source, function
        self._starts = [0, 0, *itertools.accumulate(map(len, source.splitlines(keepends=True)))]
        names = [node for node in ast.walk(function) if isinstance(node, ast.Name)]
        self._born = {node.arg: 0 for node in ast.walk(function) if isinstance(node, ast.arg) and node.arg != "self"}
        for node in sorted(names, key=lambda node: node.lineno):
            if isinstance(node.ctx, ast.Store):
                self._born.setdefault(node.id, node.lineno)
        self._unread = self._born.keys() - {node.id for node in names if isinstance(node.ctx, ast.Load)} - {"_"}
        self._constants = sorted(set(re.findall(r"\b[A-Z][A-Z_]{2,}\b", ast.unparse(module))) - {"BEGIN", "END"})[:12]
        self._fields: dict[str, set[str]] = {}  # by the object that has them
        for each in ast.walk(owner):
            if isinstance(each, ast.Attribute) and isinstance(each.value, ast.Name):
                self._fields.setdefault(each.value.id, set()).add(each.attr)

    def edits(self) -> Iterator[Edit]:
        for parent in (self._function, *(node for part in self._function.body for node in ast.walk(part))):
            for name, value in ast.iter_fields(parent):
                if name in ("body", "orelse") and isinstance(value, list) and value:
                    yield from self._of_statements(value)
                elif (
                    parent is not self._function
                    and name != "annotation"
                    and not isinstance(parent, ast.Raise | ast.JoinedStr | ast.FormattedValue)
                ):
                    for node in value if isinstance(value, list) else [value]:
                        if isinstance(node, ast.expr) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
                            yield from self._of_expression(node, parent, name)

    def _of_expression(self, node: ast.expr, parent: ast.AST, role: str) -> Iterator[Edit]:
        if isinstance(parent, ast.Expr) and isinstance(node, ast.Constant):  # a docstring
            return
        for cost, look_at, new in (*self._replacements(node, parent, role), *self._additions(node, parent, role)):
            text = new if isinstance(new, str) else ast.unparse(new)
            bare = isinstance(node, ast.Slice | ast.Starred) or (isinstance(node, ast.Tuple) and role == "slice")
            yield self._edit(
                cost,
                look_at,
                node,
                text.removeprefix("(").removesuffix(")")
                if isinstance(node, ast.Tuple) and bare and text.startswith("(")
                else text
                if bare
                else f"({text})",
            )

    def _replacements(self, node: ast.expr, parent: ast.AST, role: str) -> Iterator[Change]:
        if isinstance(node, ast.Constant):
            yield from _constants(node.value, isinstance(parent, ast.UnaryOp))
        elif isinstance(node, ast.UnaryOp):
            yield 1, "a sign or a negation", node.operand
            if isinstance(node.op, ast.Not):
                yield 1.5, "a condition", f"({ast.unparse(node.operand)}) is None"
            if isinstance(node.operand, ast.Constant) and type(node.operand.value) is int:
                yield from ((1, "a number, such as an axis or an index", str(value)) for value in (0, 1, 2))
        elif isinstance(node, ast.BinOp):
            yield from ((1, "an operator", _with(node, op=op())) for op in _alternatives(node.op))
            yield from ((1, "a term that may not belong", side) for side in (node.left, node.right))
            yield 1.5, "the order of the operands", _with(node, left=node.right, right=node.left)
            if isinstance(node.left, ast.BinOp):
                yield 1.5, "the brackets", _with(node.left, right=_with(node, left=node.left.right))
            if isinstance(node.right, ast.BinOp):
                yield 1.5, "the brackets", _with(node.right, left=_with(node, right=node.right.left))
        elif isinstance(node, ast.BoolOp):
            yield from ((1, "a condition", _with(node, op=op())) for op in _alternatives(node.op))
            yield from ((1.5, "a condition", value) for value in node.values)
        elif isinstance(node, ast.Compare):
            for place, old in enumerate(node.ops):
                for op in _alternatives(old):
                    yield 1, "a comparison", _with(node, ops=[*node.ops[:place], op(), *node.ops[place + 1 :]])
        elif isinstance(node, ast.IfExp):
            yield 1.5, "a condition", _with(node, body=node.orelse, orelse=node.body)
        elif isinstance(node, ast.Slice):
            for text in (":", ":-1", "1:"):
                yield 1, "a slice", text
            yield 1.5, "a slice", _with(node, lower=node.upper, upper=node.lower)
            yield from ((1.5, "a slice", _with(node, **{side: None})) for side in ("lower", "upper"))
        elif isinstance(node, ast.Subscript):
            yield 1.5, "an index or a slice that may not belong", node.value
        elif isinstance(node, ast.Tuple | ast.List):
            yield from ((1.5, "the order of the items", _with(node, elts=items)) for items in _swapped(node.elts))
        elif isinstance(node, ast.Call):
            yield from self._of_call(node)
        elif isinstance(node, ast.Attribute):
            yield from ((1, "which function is used", _with(node, attr=name)) for name in _relatives(node.attr))
            owner = getattr(node.value, "id", "")
            if owner not in MODULES - {"self"} and (owner == "self" or role != "func"):
                for name in sorted(self._fields.get(owner, set()) - {node.attr})[:16]:
                    yield self._distance(node.attr, name), "which layer or field is used", _with(node, attr=name)
            yield 1.5, "a step that may not belong", node.value
            if role != "func":
                yield (
                    0.5 if isinstance(parent, ast.Expr) else 1.8,
                    "a call that may be missing",
                    f"{ast.unparse(node)}()",
                )
        elif isinstance(node, ast.Name):
            yield from ((1, "which function is used", name) for name in _relatives(node.id) if role == "func")
            if node.id in self._born or node.id in self._constants:
                others = (
                    self._constants
                    if node.id in self._constants
                    else [name for name, line in self._born.items() if line <= node.lineno]
                )
                yield from (
                    (self._distance(node.id, name), "which variable is used", name)
                    for name in others
                    if name != node.id
                )

    def _of_call(self, node: ast.Call) -> Iterator[Change]:
        name = getattr(node.func, "attr", getattr(node.func, "id", ""))
        if isinstance(node.func, ast.Attribute) and ast.unparse(node.func.value).partition(".")[0] not in MODULES - {
            "self"
        }:
            yield 1, "a call that may not belong", node.func.value
        yield from ((1, "a call that may not belong", argument) for argument in node.args[:2])
        yield from ((1.5, "the order of the arguments", _with(node, args=args)) for args in _swapped(node.args))
        for place, keyword in enumerate(node.keywords):
            others = [*node.keywords[:place], *node.keywords[place + 1 :]]
            yield 1, "an argument that may not belong", _with(node, keywords=others)
            for relative in _relatives(keyword.arg or ""):
                yield 1, "an argument's name", _with(node, keywords=[*others, _with(keyword, arg=relative)])
        if node.args:
            yield 2, "an argument that may not belong", _with(node, args=node.args[:-1])
        extra = {text: 2.0 for pattern, texts in KEYWORDS.items() if re.search(pattern, name) for text in texts}
        if re.search("tensor|zeros|ones|full|arange|eye|rand", name):
            extra |= {f"device={each}.device": 2.5 for each, line in self._born.items() if line < node.lineno}
        for each in self._born:
            extra |= dict.fromkeys(
                [each, f"{each}={each}"], 1.2 if each in self._unread else 2.6 if name[:1].isupper() else 3.5
            )
        extra |= {f"self.{each}": 3.0 for each in sorted(self._fields.get("self", ()))}
        for text, cost in extra.items():
            more: Any = ast.parse(f"f({text})", mode="eval").body
            added = _with(node, args=[*node.args, *more.args], keywords=[*node.keywords, *more.keywords])
            yield cost, "an argument that may be missing", added

    def _additions(self, node: ast.expr, parent: ast.AST, role: str) -> Iterator[Change]:
        text = f"({ast.unparse(node)})"
        if (
            isinstance(node, ast.Slice | ast.Starred | ast.Tuple | ast.Lambda)
            or role == "func"
            or text[1:-1] in MODULES
        ):
            return
        if isinstance(node, ast.List | ast.ListComp) and isinstance(parent, ast.Assign):
            yield 2, "what holds the layers", f"torch.nn.ModuleList({text})"
        if isinstance(node, ast.Constant):  # a value where a setting should be
            for name in (
                *self._born,
                *self._constants,
                *(f"self.{each}" for each in sorted(self._fields.get("self", ()))),
            ):
                yield 1.2 if name in self._unread else 2.8, "a fixed value, where a variable may belong", name
            return
        if isinstance(parent, ast.Attribute | ast.Expr) or (isinstance(parent, ast.Subscript) and role == "value"):
            return
        if role == "test":
            yield 1.5, "a condition", f"not {text}"
        counts = (
            isinstance(parent, ast.Slice | ast.Subscript | ast.Compare | ast.Tuple)
            or "range(" in ast.unparse(parent)[:6]
        )
        yield from ((2 if counts else 3, "a count that may be off by one", f"{text} {sign} 1") for sign in "+-")
        whole = isinstance(parent, ast.Assign | ast.Return | ast.AugAssign)
        for name in sorted(self._unread):
            yield from ((2.2, "a variable that is never used", f"{text} {sign} {name}") for sign in "*/+")
        yield 3, "a step that may be missing", f"{text} ** 0.5"
        yield from ((3 if whole else 4, "a step that may be missing", each.format(text)) for each in WRAPPINGS)
        for name, line in self._born.items() if whole else ():
            if line <= node.lineno:
                yield from ((4, "a term that may be missing", f"{text} {sign} {name}") for sign in "+/")

    def _of_statements(self, block: list[ast.stmt]) -> Iterator[Edit]:
        for node, following in itertools.pairwise([*block, None]):
            assert node
            indent = b"\n" + self._source[self._starts[node.lineno] : self._span(node)[0]]
            own = self._text(node)
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                continue
            if isinstance(node, ast.AugAssign):
                for op in _alternatives(node.op):
                    yield self._edit(1, "an operator", node, ast.unparse(_with(node, op=op())))
                yield self._edit(1, "an operator", node, f"{ast.unparse(node.target)} = {ast.unparse(node.value)}")
                anew = ast.BinOp(node.target, node.op, node.value)
                yield self._edit(2, "a change in place", node, f"{ast.unparse(node.target)} = {ast.unparse(anew)}")
            elif isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Tuple):
                for items in _swapped(target.elts):
                    yield self._edit(1.5, "the order of the names", target, ast.unparse(_with(target, elts=items)))
                for item in target.elts:
                    yield from (self._edit(2.5, "which variable is set", item, name) for name in self._born)
            elif isinstance(node, ast.Assign):
                yield self._edit(1.5, "an operator", node, f"{ast.unparse(target)} += {ast.unparse(node.value)}")
                yield from (self._edit(3, "which variable is set", target, name) for name in self._born)
            elif isinstance(node, ast.Break | ast.Continue):
                yield self._edit(
                    1, "how the loop goes on", node, "break" if isinstance(node, ast.Continue) else "continue"
                )
            elif isinstance(node, ast.Expr) and (first := re.match(r"\w+", ast.unparse(node))):
                yield self._edit(1.5, "a result that is thrown away", node, f"{first[0]} = {own}")
            yield self._edit(1.8, "a statement that may not belong", node, "pass")
            if indent.strip():
                continue
            if following:
                swapped = f"{self._text(following)}{indent.decode()}{own}".encode()
                yield Edit(
                    2,
                    node.lineno,
                    "the order of the statements",
                    self._span(node)[0],
                    self._span(following)[1],
                    swapped,
                )
            if isinstance(node, ast.For | ast.While | ast.If) and len(node.body) > 1 and not node.orelse:
                last = node.body[-1]
                if last.lineno == last.end_lineno:
                    moved = indent[1:] + self._text(last).encode()
                    yield Edit(2, last.lineno, "the indentation", self._starts[last.lineno], self._span(last)[1], moved)
            for optimizer in sorted(set(re.findall(r"[\w.]*opt\w*", ast.unparse(self._function)))):
                if "backward" in own and node.lineno == node.end_lineno:
                    for text in (f"{optimizer}.zero_grad(); {own}", f"{own}; {optimizer}.step()"):
                        yield self._edit(1.9, "a call that may be missing", node, text)
                if f"{optimizer}.step" in own and node.lineno == node.end_lineno:
                    yield from (
                        self._edit(2, "a call that may be missing", node, f"{name}.backward(); {own}")
                        for name in self._born
                    )

    def _distance(self, old: str, new: str) -> float:
        """Names are mixed up most with their like, and a variable that nothing reads was meant to be."""
        alike = not {*old.split("_"), old[:-1], old[1:]}.isdisjoint({*new.split("_"), new[:-1], new[1:]})
        return 0.9 if new in self._unread else 1.6 if alike else 2.4

    def _span(self, node: Any) -> tuple[int, int]:
        return self._starts[node.lineno] + node.col_offset, self._starts[node.end_lineno] + node.end_col_offset

    def _text(self, node: ast.AST) -> str:
        return self._source[slice(*self._span(node))].decode()

    def _edit(self, cost: float, look_at: str, node: Any, text: str) -> Edit:
        line: int = (node.end_lineno or 0) if isinstance(node, ast.Attribute) else node.lineno
        return Edit(cost, line, look_at, *self._span(node), text.encode())


def _constants(value: object, signed: bool) -> Iterator[Change]:
    if isinstance(value, bool):
        yield 1, "a True or a False", str(not value)
    elif isinstance(value, int):
        others = {
            value + 1,
            value - 1,
            *([] if signed else [0, 1, -1, -2, -value]),
            *([10 * value, value // 10] * (value > 9)),
        }
        yield from ((1, "a number, such as an axis or an index", str(other)) for other in sorted(others - {value}))
    elif isinstance(value, float):
        floats = {0.0, 0.5, 1.0, 2 * value, value / 2, 10 * value, value / 10, -value, -1e9, 1e-8}
        yield from ((1.3, "a number", str(other)) for other in sorted(floats - {value}))
    elif isinstance(value, str):
        texts = {"sum": ["mean"], "mean": ["sum"], "inf": ["-inf"], "-inf": ["inf"], "NFC": ["NFD"], "NFD": ["NFC"]}
        yield from ((1.3, "a string", repr(text)) for text in texts.get(value, ["", " ", "."] * (len(value) < 2)))


def _with(node: Any, **fields: Any) -> Any:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _alternatives(operator: ast.AST) -> list[type[Any]]:
    kind = type(operator)
    return list({other: None for family in OPERATORS if kind in family for other in family if other is not kind})


def _relatives(name: str) -> list[str]:
    return list({other: None for family in RELATIVES if name in family for other in family if other != name})


def _swapped(items: list[Any]) -> Iterator[list[Any]]:
    for a, b in itertools.combinations(range(min(len(items), 5)), 2):
        yield [items[b] if place == a else items[a] if place == b else item for place, item in enumerate(items)]
