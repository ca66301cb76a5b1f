"""Inside the child: an exception, put in the words that a student needs."""

import ast
import linecache
import traceback
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any

import torch

from .causes import cause_of
from .libraries import LIBRARIES
from .places import own_file
from .protocol import Fault
from .rules import RuleBroken
from .signals import Runaway, Unusable
from .submitted import PACKAGE

NO_WEIGHTS = "There are no trained weights. Train the model, then bundle again."
WORKERS = "A DataLoader with workers starts processes, which the grader forbids. Use num_workers=0."


def describe(error: BaseException, folder: Path) -> Fault:
    everywhere = list(traceback.walk_tb(error.__traceback__))
    frames = [(frame, line) for frame, line in everywhere if own_file(frame.f_code.co_filename, folder)]
    filename, line = (frames[-1][0].f_code.co_filename, frames[-1][1]) if frames else ("", 0)
    if isinstance(error, SyntaxError) and error.filename:
        filename, line = error.filename, error.lineno or 1
    kind, message, cause = _explain(error)
    if kind == "rule" and any(frame.f_code.co_filename.endswith("dataloader.py") for frame, _ in everywhere):
        message, cause = "the grader's rules forbid starting processes", WORKERS
    if kind != "missing" and (isinstance(error, SyntaxError) or any(f.f_code.co_name == "<module>" for f, _ in frames)):
        kind, message = "import", f"{own_file(filename, folder)} can't be imported: {message}"
    elif (
        isinstance(error, NotImplementedError) and frames and "NotImplementedError" in linecache.getline(filename, line)
    ):
        kind, message, cause = _not_implemented(error, frames[-1][0], line)  # torch raises it too
    summary = traceback.StackSummary.extract(iter(frames))
    trace = "".join([*summary.format(), *traceback.format_exception_only(error)])

    def tidy(text: str) -> str:
        return text.replace(f"{folder.as_posix()}/", "").replace(f"{folder}\\", "")

    shapes = ""
    with suppress(Exception):  # the objects are the student's, and may do anything
        shapes = _shapes(*frames[-1]) if frames and kind == "exception" else ""
    where = f"{own_file(filename, folder)}:{line}" if own_file(filename, folder) else ""
    return Fault(kind, tidy(message)[:600], cause, where, shapes[:300], tidy(trace)[-4000:])


def _explain(error: BaseException) -> tuple[str, str, str]:
    """The fault's kind, a message, and the cause where the exception proves one."""
    text = " ".join(str(error).split())
    inner = error.__cause__ or error.__context__
    if isinstance(inner, Unusable | RuleBroken):  # wrapped on its way up, as by urllib
        return _explain(inner)
    if isinstance(error, Unusable | Runaway):
        return "unusable" if isinstance(error, Unusable) else "runaway", text, error.cause
    if isinstance(error, RuleBroken):
        return "rule", text, ""
    if isinstance(error, SystemExit):
        return "rule", "the grader's rules forbid exit() and sys.exit(): return or raise instead", ""
    if isinstance(error, MemoryError) or "can't allocate memory" in text or "not enough memory" in text:
        return "limit", "it went over the memory limit", ""
    if isinstance(error, RecursionError):
        return "runaway", "it went over the recursion limit", "A function calls itself, too deeply or without end."
    if isinstance(error, PermissionError):
        return "rule", f"the grader's rules forbid this ({text})", ""
    if isinstance(error, SyntaxError):
        return "unusable", f"there is a syntax error ({error.msg})", "Python can't read this line."
    if isinstance(error, ModuleNotFoundError) and error.name in LIBRARIES:
        return "missing", error.name, ""
    if isinstance(error, ModuleNotFoundError) and error.name and not error.name.startswith(PACKAGE):
        cause = "Use only the libraries that the sheet lists, and import your own files as `from .file import name`."
        return "unusable", f"it imports {error.name}, which the grader doesn't have", cause
    if isinstance(error, FileNotFoundError) and str(error.filename).endswith((".th", ".pt", ".pth")):
        return "no weights", f"there are no weights at {error.filename}: train the model first", NO_WEIGHTS
    if "there are no weights" in text:
        return "no weights", text, NO_WEIGHTS
    if "in loading state_dict" in text or "don't fit the model" in text:
        cause = "The saved weights are those of a model with other layers or sizes than the code builds now."
        return "unusable", f"the weights don't fit the model as it is now: train it again ({text[:300]})", cause
    if type(error).__name__ == "UserError":
        return "unusable", text, ""
    exception = f"{type(error).__name__}{f': {text}' if text else ''}"
    return "exception", f"it raised {exception}", cause_of(exception)


def _not_implemented(error: BaseException, frame: FrameType, line: int) -> tuple[str, str, str]:
    """A stub raises it whatever the input. Under an `if`, only that case is missing."""
    for node in ast.walk(_tree(frame)):
        if (
            isinstance(node, ast.If)
            and node.lineno <= line <= (node.end_lineno or 0)
            and node.lineno > frame.f_code.co_firstlineno
        ):
            return "exception", "it raised NotImplementedError", "The function is written, but not for this case."
    text = " ".join(str(error).split())
    return "unwritten", text if "not written yet" in text else f"{frame.f_code.co_name} is not written yet", ""


def _tree(frame: FrameType) -> ast.Module:
    return ast.parse("".join(linecache.getlines(frame.f_code.co_filename)))


def _shapes(frame: FrameType, line: int) -> str:
    """The tensors and layers that are named in the statement at `line`."""
    around = [n for n in ast.walk(_tree(frame)) if isinstance(n, ast.stmt) and n.lineno <= line <= (n.end_lineno or 0)]
    nodes = [part for part in ast.iter_child_nodes(around[-1]) if not isinstance(part, ast.stmt)]
    found = {}
    for node in (node for part in nodes for node in ast.walk(part)):
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
            found[ast.unparse(node)] = shape_of(_value(node, frame))
    if isinstance(around[-1], ast.AugAssign):
        found[ast.unparse(around[-1].target)] = shape_of(_value(around[-1].target, frame))
    return ", ".join(f"{name} is {shape}" for name, shape in found.items() if shape)


def _value(node: ast.AST, frame: FrameType) -> Any:
    if isinstance(node, ast.Name):
        return frame.f_locals.get(node.id, frame.f_globals.get(node.id))
    owner = _value(node.value, frame) if isinstance(node, ast.Attribute) else None
    return None if isinstance(owner, torch.Tensor) else getattr(owner, getattr(node, "attr", ""), None)


def shape_of(value: Any) -> str:
    """A tensor's shape or a single layer's sizes, and "" for anything else."""
    if isinstance(value, torch.Tensor):
        kind = "" if value.dtype == torch.float32 else f" of {str(value.dtype).removeprefix('torch.')}"
        return f"{tuple(value.shape)}{kind}"
    if isinstance(value, torch.nn.Module) and value.extra_repr() and not list(value.children()):
        return f"{type(value).__name__}({', '.join(value.extra_repr().split(', ')[:2])})"
    return ""
