"""Three-way merges: the changes between two handouts, made to the student's copy."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

YOURS, DIVIDER, OURS = "<<<<<<< yours\n", "=======\n", ">>>>>>> the new handout\n"


class Edit(NamedTuple):
    """The lines from start to stop of the original become `lines`."""

    start: int
    stop: int
    is_mine: bool
    lines: list[str]


def merge(original: str, mine: str, new: str, marks_conflicts: bool = True) -> str:
    """`mine` with the changes from `original` to `new`.

    Where both changed the same lines, both stay, between marks; or without `marks_conflicts`, mine alone.
    Unlike in diff3, changes that only touch don't conflict: a corrected docstring lies right above the student's code.
    """
    base, merged, position = _lines(original), [], 0
    for clash in _clashes(sorted([*_edits(base, _lines(mine), True), *_edits(base, _lines(new), False)])):
        start, stop = clash[0].start, max(edit.stop for edit in clash)
        ours, yours = (_edited(base, start, stop, [e for e in clash if e.is_mine == side]) for side in (False, True))
        merged += base[position:start]
        if len(clash) == 1 or yours == ours:
            merged += yours if clash[0].is_mine else ours
        else:
            merged += [YOURS, *yours, DIVIDER, *ours, OURS] if marks_conflicts else yours
        position = stop
    return "".join(merged + base[position:])


def _lines(text: str) -> list[str]:
    return [f"{line}\n" for line in text.removesuffix("\n").split("\n")] if text else []


def _edits(base: list[str], changed: list[str], is_mine: bool) -> Iterator[Edit]:
    for tag, start, stop, first, last in SequenceMatcher(None, base, changed, autojunk=False).get_opcodes():
        if tag != "equal":
            yield Edit(start, stop, is_mine, changed[first:last])


def _clashes(edits: list[Edit]) -> list[list[Edit]]:
    """The edits in groups: those that overlap, or add lines in the same place, go together."""
    groups: list[list[Edit]] = []
    for edit in edits:
        if groups and any(edit.start < other.stop or edit[:2] == other[:2] for other in groups[-1]):
            groups[-1].append(edit)
        else:
            groups.append([edit])
    return groups


def _edited(base: list[str], start: int, stop: int, edits: list[Edit]) -> list[str]:
    lines = []
    for edit in edits:
        lines += base[start : edit.start] + edit.lines
        start = edit.stop
    return lines + base[start:stop]


def sections(text: str, mark: str = "## ") -> dict[str, str]:
    """`text` in pieces by heading, which is a line that begins with `mark`. What comes before them is under ""."""
    found: dict[str, str] = {}
    for piece in re.split(f"^(?={re.escape(mark)})", text, flags=re.M):
        heading = piece.partition("\n")[0].strip() if piece.startswith(mark) else ""
        found[heading] = found.get(heading, "") + piece
    return found


def joined(pieces: dict[str, str]) -> str:
    return "\n".join(piece.rstrip("\n") + "\n" for piece in pieces.values() if piece.strip())
