"""A submission that is a notebook. Its file cells are copied out as text, and nothing in it is run."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import IO

from . import layout
from .layout import MB, Name, SubmissionError
from .versions import RECORD, VERSION

MAX_BYTES = 50 * MB  # with its pictures and printed output
ANSWERS = ("answers.md",)
FILE_CELL = re.compile(
    r"\s*%%(?:writefile|file)(?P<append> +(?:-a|--append))? +"
    r"[\"']?(?:\./)?homework[/\\](?P<path>[^\n\"']*?)[\"']?\s*?\n"
)
ANSWERS_CELL = re.compile(r"\s*%%answers[ \t]*\n")
SETUP = re.compile(rf'Workbook\("(\w+)", "({VERSION})"')
CURE = "run the notebook's last cell, and hand in the zip that it makes"


def is_notebook(path: Path) -> bool:
    """By its name or, since platforms rename files, by how it begins."""
    with path.open("rb") as file:
        start = file.read(200)
    looks_like_one = re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"(cells|nbformat|metadata)"', start)
    return bool(looks_like_one) or (path.suffix.lower() == ".ipynb" and not start.startswith(b"PK"))


def stand_alone(names: Collection[Name]) -> bool:
    """Whether these files are notebooks with no code beside them."""
    suffixes = {name[-1].rpartition(".")[2].lower() for name in names}
    return "ipynb" in suffixes and "py" not in suffixes


def unpack_notebooks(
    label: str,
    sizes: Mapping[Name, int],
    opened: Callable[[Name], IO[bytes]],
    markers: Collection[str],
    destination: Path,
) -> None:
    """Make the package from the notebooks among these files, and the weights that came with them."""

    def read(name: Name) -> bytes:
        with opened(name) as file:
            return file.read(sizes[name])

    wanted = {name: size for name, size in sizes.items() if name[-1].lower().endswith((".ipynb", ".th"))}
    layout.check_size(label, wanted, MAX_BYTES, "in all")
    weights = {name for name in wanted if name[-1].lower().endswith(".th")}
    files: dict[Name, bytes] = {}
    versions: dict[str, str] = {}
    for name in sorted(wanted.keys() - weights):
        cells = _code_cells(label, read(name))
        versions |= dict(found for cell in cells for found in SETUP.findall(cell))
        for short, text in _files(label, cells).items():
            contents = text.encode(errors="replace")
            if short == ANSWERS:
                contents = files.pop(short, b"") + contents
            if files.setdefault(short, contents) != contents:
                raise SubmissionError(
                    f"{label} holds two notebooks that differ in {'/'.join(short)}: hand in only the one to be graded"
                )
    if () not in layout.holds(files, markers):
        raise SubmissionError(f"{label} has a notebook, but no `%%writefile homework/...` cell with the code: {CURE}")
    homes = {short[:-1] for short in files if short[-1] == "__main__.py"} or {()}
    for name in sorted(weights):
        for home in [own for own in homes if len(homes) == 1 or own == name[-2:-1]]:
            files[(*home, name[-1])] = read(name)
    files[(RECORD,)] = json.dumps({"versions": versions}).encode()
    if any(short[:length] in files for short in files for length in range(1, len(short))):
        raise SubmissionError(f"{label} writes a file and a folder of the same name: {CURE}")
    for short, contents in files.items():
        destination.joinpath(*short).parent.mkdir(parents=True, exist_ok=True)
        destination.joinpath(*short).write_bytes(contents)


def _code_cells(label: str, contents: bytes) -> list[str]:
    try:
        cells = json.loads(contents)["cells"]
        return ["".join(cell["source"]).replace("\r\n", "\n") for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, RecursionError, LookupError, TypeError):
        raise SubmissionError(f"the notebook in {label} is damaged or cut off: save it again, or {CURE}") from None


def _files(label: str, cells: list[str]) -> dict[Name, str]:
    """What running the cells from top to bottom would write."""
    pieces: dict[Name, list[str]] = {}
    for short, appends, text in _writes(cells):
        is_plain = all(re.fullmatch(r"\w(?:[\w .-]{0,48}\w)?", part) for part in short)
        if not is_plain or len(short) > layout.MAX_DEPTH or len(pieces) > layout.MAX_PACKAGE_FILES:
            raise SubmissionError(f"{label} writes too many files, or an odd path, {'/'.join(short)[:100]}: {CURE}")
        if not appends:
            pieces.pop(short, None)
        pieces.setdefault(short, []).append(text if text.endswith("\n") else f"{text}\n")
    return {short: "".join(own) for short, own in pieces.items() if layout.belongs(short)}


def _writes(cells: list[str]) -> Iterator[tuple[Name, bool, str]]:
    for cell in cells:
        if found := FILE_CELL.match(cell[:1000] + "\n"):
            yield tuple(re.split(r"[/\\]", found["path"])), bool(found["append"]), cell[found.end() :]
        elif found := ANSWERS_CELL.match(cell):
            yield ANSWERS, True, f"{cell[found.end() :]}\n\n"
