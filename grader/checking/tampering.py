"""Signs, found by reading a submission, that it may mislead the probes that share its process.

A sign is a reason for a person to read that line. It proves nothing, and never changes a score.
"""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

MAX_SIGNS = 20  # for a file
MAX_CODE = 200  # characters of a line

# Each is matched against the start of a dotted name, with the file's imports spelled out.
NAMES = {
    "reaches into the grader's modules": r"grader|__main__|sys\.(modules|meta_path|path_hooks)",
    "inspects the running process": (
        r"_?ctypes|cffi|gc\.get_(objects|refer\w+)|sys\.(_getframe|_current_frames|settrace|setprofile|monitoring)"
        r"|inspect\.(stack|currentframe|get(source\w*|module|outerframes|closurevars))|traceback\.\w+_stack"
        r"|.*\.(f_back|f_globals|f_locals|tb_frame|__globals__|__code__|__closure__|__subclasses__)|__builtins__"
    ),
    "runs code that is not in its files": (
        r"(builtins\.)?(exec|eval)|marshal|runpy|importlib\.(reload|machinery|util\.(spec_from\w+|module_from_spec))"
        r"|torch\.__(file|path)__"
    ),
    "uses torch's internals": r"torch\.(_C|_VF|_decomp|_refs|_dispatch|_ops|ops|library|overrides)|.*\.decompose",
    "patches a library": r"(unittest\.)?mock",
    "has names from torch's own source": r"chunked_[ih]gates|_rnn_helper|_in_projection_packed",
}
PATCHED = re.compile(r"(?!torch\.(backends|_dynamo\.config)\b)(torch|numpy|builtins|importlib|json)\b")
SEARCHED = re.compile(r"(sys|gc|inspect|builtins|importlib)$")  # a computed attribute of these could be any of NAMES


@dataclass(frozen=True, order=True)
class Sign:
    file: str
    line: int
    reason: str  # it continues "This line ..."
    code: str  # the student's own text


def signs(name: str, source: str) -> list[Sign]:
    """The suspicious lines of one Python file, in order. A file that does not parse can't run, and has none."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    aliases = {alias: dotted for node in nodes for alias, dotted in _imports(node)}
    found = {getattr(node, "lineno", 1): reason for node in reversed(nodes) for reason in _reasons(node, aliases)}
    lines = re.split("\r\n|\r|\n", source)
    return [Sign(name, line, found[line], lines[line - 1].strip()[:MAX_CODE]) for line in sorted(found)[:MAX_SIGNS]]


def _imports(node: ast.AST) -> Iterator[tuple[str, str]]:
    """Each name that an absolute import binds, with what it stands for."""
    if isinstance(node, ast.Import):
        yield from ((each.asname or each.name, each.name) for each in node.names)
    elif isinstance(node, ast.ImportFrom) and not node.level:
        yield from ((each.asname or each.name, f"{node.module}.{each.name}") for each in node.names)


def _dotted(node: ast.AST, aliases: dict[str, str], depth: int = 12) -> str:
    """What an expression names, such as torch.nn.GRU. A "?" stands for a part that is computed."""
    match node:
        case _ if not depth:
            return "?"
        case ast.Name(name):
            return aliases.get(name, name)
        case ast.Attribute(owner, name) | ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(name)), *_]):
            return f"{_dotted(owner, aliases, depth - 1)}.{name}"
        case ast.Call(ast.Name("__import__" | "import_module") | ast.Attribute(_, "import_module"), [module, *_]):
            return str(module.value) if isinstance(module, ast.Constant) else "?"
        case ast.Subscript(owner):
            return f"{_dotted(owner, aliases, depth - 1)}.?"
    return "?"


def _reasons(node: ast.AST, aliases: dict[str, str]) -> Iterator[str]:
    match node:
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
            if PATCHED.match(_dotted(node, aliases)):
                yield "patches a library"
        case ast.Call(ast.Name("setattr" | "delattr"), [owner, *_]) if PATCHED.match(_dotted(owner, aliases)):
            yield "patches a library"
        case ast.Call(ast.Name("getattr" | "vars"), [owner, *_]) | ast.Attribute(owner, "__dict__"):
            if SEARCHED.match(_dotted(owner, aliases)) and _dotted(node, aliases).endswith(("?", "__dict__")):
                yield "inspects the running process"
        case ast.Call(ast.Name("__import__"), [module, *_]) if not isinstance(module, ast.Constant):
            yield "runs code that is not in its files"
    for name in [dotted for _, dotted in _imports(node)] or [_dotted(node, aliases)]:
        yield from (reason for reason, pattern in NAMES.items() if re.match(rf"({pattern})(\.|$)", name))
