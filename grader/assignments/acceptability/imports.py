"""Which libraries a submission's files import, found by reading them, never by running them."""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

ALLOWED = {"seqlab", "torch", "numpy", "pandas", "matplotlib", "mpl_toolkits", *sys.stdlib_module_names}
SCAFFOLDING = {"rich", "tensorboard", "psutil"}  # what common/, in the handouts of release 0.1, uses too
IMPORTING_CALLS = ("__import__", "import_module")


def forbidden_imports(package: Path) -> list[tuple[str, int, str]]:
    """(file, line, library) for acceptability/, and for every file of `package` that it leads to."""
    waiting, seen, found = sorted(package.glob("acceptability/**/[!.]*.py")), set(), set()
    while waiting:
        path = waiting.pop()
        if path in seen or not path.is_file():
            continue
        seen.add(path)
        inside = path.relative_to(package).parts
        for line, (top, *rest) in _imports(path, ["homework", *inside[:-1]]):
            if top == "homework":
                places = [package.joinpath(*rest[: depth + 1]) for depth in range(len(rest))]
                waiting += [file for place in places for file in (place.with_suffix(".py"), place / "__init__.py")]
            elif top not in ALLOWED and not (inside[0] == "common" and top in SCAFFOLDING):
                found.add(("/".join(inside), line, top))
    return sorted(found)


def _imports(path: Path, home: list[str]) -> Iterator[tuple[int, list[str]]]:
    """The line and the absolute dotted name of each import in a file of the package `home`."""
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):  # it can't be imported, and the checks that need it will say why
        return
    for node in ast.walk(tree):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{'.' * node.level}{node.module + '.' if node.module else ''}{a.name}" for a in node.names]
        elif isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in IMPORTING_CALLS:
            given = [*node.args[:1], *(keyword.value for keyword in node.keywords if keyword.arg == "name")]
            names = [name.value for name in given if isinstance(name, ast.Constant) and isinstance(name.value, str)]
        for name in names:
            dots = len(name) - len(name.lstrip("."))
            start = home[: max(0, len(home) + 1 - dots)] if dots else []
            if parts := [*start, *filter(str.isidentifier, name.split("."))]:
                yield getattr(node, "lineno", 0), parts
