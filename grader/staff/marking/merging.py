"""marks.csv and the journal, merged cell by cell, so that neither side's change is lost.

The journal keeps the cells that each row had when the two last agreed, under a stamp that is written in that row. So an
old copy of the file, saved over a newer one, is compared with what it began from, and takes nothing back.
"""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..gradebook.marks import Marks
from .journal import Place
from .scheme import Own, reason_for

Cells = dict[str, Any]  # by column, without the blank ones
TEXT = {"reason": "; ", "comment": "\n\n"}  # with what parts their pieces. Text is merged, and never disputed


@dataclass
class Merged:
    marks: Marks
    incoming: dict[str, Any] = field(default_factory=dict)  # by field: the journal's new values, from the file
    agreed: Cells = field(default_factory=dict)  # once those are in the journal


def cells_of(marks: Marks) -> Cells:
    """As marks.csv has them. It refuses an adjustment beside an override, where it would not count."""
    cells = marks.points | {
        "override": marks.override,
        "reason": marks.reason or None,
        "comment": marks.comment or None,
    }
    cells["adjustment"] = round(marks.adjustment, 6) or None if marks.override is None else None
    return {column: value for column, value in cells.items() if value is not None}


def new_stamp() -> str:
    return f"#{secrets.token_hex(4)}"


def own_value(column: str, value: Any, own: Own, marks: Marks) -> dict[str, Any] | None:
    """What the journal must hold for the row's cell to be `value`."""
    if column == "adjustment":  # an edited copy's deduction is part of it
        value = round((value or 0) - marks.adjustment + own.get(column, {}).get("value", 0), 6) or None
    reason = {"reason": why} if (why := own.get(column, {}).get("reason")) else {}
    return None if value is None else {"value": value, **reason}


def merge(own: Own, compose: Callable[[Own], Marks], in_file: Marks, base: Cells) -> Merged:
    """`compose` gives the marks for a row's own values. `base` is what the file's row began from."""
    merged, theirs = Merged(compose(own), agreed=base), cells_of(in_file)
    if theirs != base:
        ours, incoming = cells_of(merged.marks), merged.incoming
        typed = [column for column in {**base, **theirs} if theirs.get(column) != base.get(column)]
        for column in (each for each in typed if each not in TEXT and ours.get(each) == base.get(each)):
            incoming[column] = own_value(column, theirs.get(column), own, merged.marks)
        for column in TEXT.keys() & typed:
            incoming |= _merge_text(column, _with(own, incoming), ours, theirs, base)
        merged.marks = compose(_with(own, incoming))
        now = cells_of(merged.marks)
        disputed = [each for each in typed if each not in TEXT and now.get(each) != theirs.get(each)]
        merged.marks.disputes = {each: (now.get(each), theirs.get(each)) for each in disputed}
        merged.incoming = {column: value for column, value in incoming.items() if column not in disputed}
        merged.agreed = _with(theirs, {column: base.get(column) for column in disputed})
    merged.marks.notes += in_file.notes
    if not (merged.marks.zip or in_file.is_blank):
        merged.marks.zip = in_file.zip
    return merged


def settled(row: str, stamp: str, base: Cells, column: str, in_file: Any) -> dict[Place, Any]:
    """The journal's note that the file's side of a dispute has been seen, so that the app's value stands."""
    return {Place("agreed", row, stamp): _with(base, {column: in_file})}


def _with(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in {**values, **changes}.items() if value is not None}


def _merge_text(column: str, own: Own, ours: Cells, theirs: Cells, base: Cells) -> dict[str, Any]:
    """The file's pieces, and those that the app has added. A reason that belongs to one mark stays with it."""

    def pieces(text: str | None) -> list[str]:
        return text.split(TEXT[column]) if text else []

    typed, old, shown = (pieces(cells.get(column)) for cells in (theirs, base, ours))
    plain = pieces(own.get(column, {}).get("value"))
    changes: dict[str, Any] = {}
    for name, mark in own.items() if column == "reason" else ():
        if any(each in old and each not in typed for each in pieces(reason_for(name, mark))):
            changes[name] = {key: value for key, value in mark.items() if key != "reason"}
            plain += [each for each in pieces(reason_for(name, mark)) if each in typed]
    kept = [each for each in typed if each in plain or not (each in old or each in shown)]
    text = TEXT[column].join(kept + [each for each in plain if each not in old and each not in typed])
    return changes | {column: {"value": text} if text else None}
