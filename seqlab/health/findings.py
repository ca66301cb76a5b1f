"""What the health check finds, and the line of the student's code that it is about."""

import ast
import inspect
import re
import textwrap
from typing import Any, NamedTuple

from torch import nn

from ..console import place


class Finding(NamedTuple):
    cause: str
    where: str = ""  # FILE:LINE
    certain: bool = False  # a certain fault stops the run, and a doubt is only said

    def __str__(self) -> str:
        return f"{self.where}: {self.cause}" if self.where else self.cause


def line_of(code: Any, *patterns: str) -> str:
    """In a function or class, the first statement that matches a pattern, or else its own first line."""
    try:
        lines, start = inspect.getsourcelines(code)
        tree = ast.parse(textwrap.dedent("".join(lines)))
    except (OSError, TypeError, SyntaxError):
        return ""
    simple = [node for node in ast.walk(tree) if isinstance(node, ast.stmt) and not hasattr(node, "body")]
    statements = sorted((node.lineno, ast.unparse(node)) for node in simple if not _is_docstring(node))
    found = (line for pattern in patterns for line, text in statements if re.search(pattern, text))
    return place(inspect.getfile(code), start - 1 + next(found, 1))


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def is_own(module: nn.Module) -> bool:
    return not type(module).__module__.startswith("torch.")


def where_made(model: nn.Module, name: str) -> str:
    """The line that makes the layer or parameter of this dotted name, in the innermost class that isn't torch's."""
    owner, patterns, module = model, [], model
    for part in name.split("."):
        if is_own(module):
            owner, patterns = module, [rf"self\.{part}\b.*="]
        if not isinstance(module := getattr(module, part, None), nn.Module):  # type: ignore[assignment]
            break
        if part.isdigit():  # one of a list has no name of its own
            patterns.insert(0, rf"\b{type(module).__name__}\(")
    return line_of(type(owner), *patterns)


def where_computed(model: nn.Module, *patterns: str) -> str:
    """The first line of any of the student's `forward` methods that matches, or else the start of the model's."""
    own = {type(module).forward: None for module in model.modules() if is_own(module)}
    matches = (where for forward in own if (where := line_of(forward, *patterns)) != line_of(forward))
    return next(matches, line_of(type(model).forward))
