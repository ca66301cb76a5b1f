"""An assignment's notebook. Its template is a script, with a line `# %%` above each cell."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from seqlab.data import read_text

from ...update.cells import encode, make_cell
from ...update.manifest import ANSWERS
from ...update.merging import sections
from ...update.planning import LAST_SECTION
from .pages import DOCS, LINK, HandoutAssignment, render

METADATA = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
TRAINED = "# %% trained\n"  # in docs/notebooks/NAME.py, between the cells for before training and those for after


@dataclass
class Step:
    """A section of the sheet, and the files that can be written and the parts that can be graded once it is read."""

    text: str
    files: list[str] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)


def look_cells(name: str) -> str:
    """The assignment's own cells, which show tensors and samples. It need not have any."""
    path = DOCS / "notebooks" / f"{name}.py"
    return read_text(path) if path.is_file() else ""


def notebook(unit: HandoutAssignment, files: Mapping[str, str], own: list[str], **names: str) -> str:
    """`own` has the paths of the code that the assignment needs, so that the notebook holds all of it."""
    title, _, sheet = files[unit.sheet].partition("\n")
    sheet = LINK.sub(lambda link: _relinked(link, unit.sheet), sheet)
    before, _, after = look_cells(unit.name).partition(TRAINED)
    form = sections(files[ANSWERS])
    script = render(
        "notebook.py",
        unit=unit,
        files=files,
        title=title,
        steps=_steps(unit, sheet),
        given=[path for path in own if path not in unit.stubs and files[path].strip()],
        look_before=before,
        look_after=after,
        answers=form.get(f"## {unit.name}", "") + form[LAST_SECTION],
        **names,
    )
    pieces = re.split(r"^# %% ?(markdown)?\n", script, flags=re.M)[1:]
    cells = [(kind or "code", source.strip()) for kind, source in zip(pieces[::2], pieces[1::2], strict=True)]
    return encode({"metadata": METADATA}, [make_cell(kind, source) for kind, source in cells if source])


def _steps(unit: HandoutAssignment, sheet: str) -> list[Step]:
    """A file follows the last section that is named after one of its parts. A part is graded after its files."""
    steps = [Step(text) for text in sections(sheet).values()]
    place: dict[str | None, int] = {}  # by part
    headings = [set(re.findall(r"\w+", step.text.partition("\n")[0].lower())) for step in steps]
    for path, functions in unit.stubs.items():
        parts = {unit.setup.part_of(Path(path), function) for function in functions}
        at = max((at for at, words in enumerate(headings) if words & parts), default=len(steps) - 1)
        steps[at].files.append(path)
        place |= {part: max(at, place.get(part, 0)) for part in parts}
    for part in unit.assignment.parts:
        if part.name in place and not part.targets:
            steps[place[part.name]].parts.append(part.name)
    return steps


def _relinked(link: re.Match[str], page: str) -> str:
    """The link as seen from notebooks/."""
    target = posixpath.normpath(posixpath.join("..", posixpath.dirname(page), link[2]))
    return link[0].replace(f"]({link[2]}", f"]({target}")
