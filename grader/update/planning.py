"""Works out what an update changes, without changing anything."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..submission.notebook import ANSWERS_CELL, FILE_CELL
from . import UpdateError
from .cells import merge_notebooks
from .manifest import ANSWERS, Manifest, digest
from .merging import joined, merge, sections

SETTINGS, LIBRARIES = "course.toml", "requirements.txt"
LAST_SECTION = "## Sources and help"


@dataclass
class Plan:
    folder: Path
    manifest: Manifest  # as it will be
    changes: dict[str, bytes | None] = field(default_factory=dict)  # by path. None removes the file
    merged: list[str] = field(default_factory=list)  # files that hold the student's work, and will change
    notes: list[str] = field(default_factory=list)

    def read(self, path: str) -> bytes | None:
        """The file as it will be."""
        if path in self.changes:
            return self.changes[path]
        return (self.folder / path).read_bytes() if (self.folder / path).is_file() else None

    def write(self, path: str, contents: bytes | None) -> None:
        if (self.folder / path).is_dir():
            raise UpdateError(f"your folder {path} is in the way of a file of that name: rename it")
        if contents != self.read(path):
            self.changes[path] = contents

    def write_work(self, path: str, text: str, like: bytes) -> None:
        """Write the student's `text` with the line endings that their editor gave `like`."""
        if text != as_text(like) or like != self.read(path):
            text = text.replace("\n", "\r\n") if b"\r\n" in like else text
            self.write(path, text.encode(errors="surrogateescape"))
            self.merged.append(path)

    def merge_in(self, path: str, original: str, mine: bytes, new: str) -> None:
        if not path.endswith(".ipynb"):
            return self.write_work(path, merge(original, as_text(mine), new), mine)
        try:
            self.write_work(path, merge_notebooks(original, as_text(mine), new, self._with_the_work), mine)
        except (ValueError, RecursionError, LookupError, TypeError):
            self.notes.append(f"Your {path} could not be read as a notebook, so it is replaced.")
            self.merge_in(path, new, new.encode(), new)

    def _with_the_work(self, cell: str) -> str:
        """A cell that is still as we gave it shows the work that was done in its file."""
        if found := FILE_CELL.match(cell):
            path, text = f"homework/{found['path']}", cell[found.end() :]
            if self.manifest.is_untouched(path, text) and (work := self.read(path)):
                return found[0] + as_text(work).rstrip("\n")
        elif found := ANSWERS_CELL.match(cell):
            heading, text = cell[found.end() :].partition("\n")[0], cell[found.end() :]
            if text.strip() == sections(self.manifest.originals[ANSWERS]).get(heading, "").strip():
                return found[0] + sections(as_text(self.read(ANSWERS) or b"")).get(heading, text).rstrip("\n")
        return cell


def as_text(contents: bytes) -> str:
    return contents.removeprefix(codecs.BOM_UTF8).decode(errors="surrogateescape").replace("\r\n", "\n")


def plan_update(folder: Path, new: Manifest, files: Mapping[str, bytes], done: Mapping[str, str]) -> Plan:
    """`done` has the digests of what an interrupted update to the same handout was writing."""
    old, when = Manifest.of(folder), new.made[new.latest]
    for name in new.versions.keys() & old.versions.keys():
        if when < old.made[old.versions[name]]:
            raise UpdateError(f"this handout, {new.latest}, is older than your {old.versions[name]} of {name}")
    # The next assignment's handout may have been made before a correction that this folder has taken in.
    is_newest = when >= old.made[old.latest]

    def is_covered(path: str) -> bool:
        return old.owners[path] in new.versions if path in old.owners else is_newest or path not in old.digests

    files = {path: contents for path, contents in files.items() if is_covered(path) or path in (ANSWERS, SETTINGS)}
    others = old.versions.keys() - new.versions.keys()
    # A shared file that the new handout lacks may still be needed by one of the others.
    gone = [
        path for path in old.digests if path not in files and is_covered(path) and (path in old.owners or not others)
    ]
    originals = {path: text for path, text in new.originals.items() if path in files}
    if others:  # three files have something in them for each assignment
        form = {title: text for title, text in sections(old.originals[ANSWERS]).items() if title != LAST_SECTION}
        originals[ANSWERS] = joined(form | sections(originals[ANSWERS]))
        files[ANSWERS] = originals[ANSWERS].encode()
        tables = sections(_text_of(folder / SETTINGS), "[").items()
        files[SETTINGS] += "".join(
            f"\n{text.strip()}\n" for title, text in tables if _table_of(title) in others
        ).encode()
        libraries = (files.get(LIBRARIES, b"").decode() + _text_of(folder / LIBRARIES)).splitlines(keepends=True)
        files[LIBRARIES] = "".join(
            sorted({re.split(r"[^\w.-]", line)[0]: line for line in libraries[::-1]}.values())
        ).encode()
    plan = Plan(folder, _combined(old, new, files, originals, gone))
    for path in sorted([*files, *gone], key=lambda path: (path.endswith(".ipynb"), path)):
        mine = plan.read(path)
        if mine is not None and digest(mine) == done.get(path):
            plan.merged += [path] if path in originals and mine != files[path] else []
            continue
        is_edited = mine is not None and digest(mine) != old.digests.get(path) and mine != files.get(path)
        if path not in files and is_edited and path.startswith(("homework/", "notebooks/")):
            plan.notes.append(f"The new handout has no {path}. Yours stays.")
        elif path in originals and (is_edited or path.endswith(".ipynb")):
            original = old.originals.get(path, "" if mine and path.startswith("homework/") else originals[path])
            if mine is None or original != originals[path] or not is_edited:
                plan.merge_in(path, original, mine or original.encode(), originals[path])
        elif is_edited and path.startswith("homework/"):
            plan.notes.append(f"Your {path} stays, in place of the new handout's.")
        else:
            plan.notes += [f"You had changed {path}, which is ours. Your copy is in the backup."] * is_edited
            plan.write(path, files.get(path))
    return plan


def _text_of(path: Path) -> str:
    return as_text(path.read_bytes()) if path.is_file() else ""


def _table_of(heading: str) -> str:
    return heading.strip("[]").partition(".")[0]


def _combined(
    old: Manifest, new: Manifest, files: Mapping[str, bytes], originals: dict[str, str], gone: list[str]
) -> Manifest:
    def staying(table: dict[str, str]) -> dict[str, str]:
        return {path: value for path, value in table.items() if path not in gone}

    replaced = [text for path, text in old.originals.items() if originals.get(path, text) != text]
    return Manifest(
        old.versions | new.versions,
        old.made | new.made,
        staying(old.digests) | {path: digest(contents) for path, contents in files.items()},
        staying(old.owners) | new.owners,
        staying(old.originals) | originals,
        old.superseded + [digest(text.strip().encode()) for text in replaced],
    )
