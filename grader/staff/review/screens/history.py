"""Every change, with who, when and why, and the way to undo one."""

from collections.abc import Iterator
from typing import Any

from flask import Blueprint, abort, g, render_template, request
from werkzeug import Response

from ...marking.journal import Entry, Place
from ..web import back, desk, row_called

screen = Blueprint("history", __name__, url_prefix="/history")
PAGE = 100
LAST = 2**62


def details(entry: Entry) -> Iterator[tuple[str, str, str]]:
    """For each place that it changed: whose it is, and its value before and after, in words."""
    for place, before, after in entry.edits:
        whose = row_called(place.owner) if place.kind in ("mark", "answer", "edit") else ""
        whose += f", {place.field}" if place.kind == "mark" else ""
        if place.kind != "agreed":
            yield whose, _words(place, before), _words(place, after)


def _words(place: Place, value: Any) -> str:
    if value is None:
        return "nothing"
    match place.kind:
        case "mark":
            return value["value"] if isinstance(value["value"], str) else f"{value['value']:g}"
        case "answer":
            items = desk.journal.of("item", place.field)
            chosen = [items[each]["text"] if each in items else "a deleted item" for each in value["items"]]
            extra = "" if value["extra"] is None else f"{value['extra']:+g}"
            return "; ".join(filter(None, [*chosen, extra, value["comment"]]))
        case "item":
            return f"{value['text']} ({'no points' if value['points'] is None else format(value['points'], '+g')})"
        case "question":
            return f"{value['worth']:g} points"
        case "cause":
            spared = f", but for {', '.join(map(row_called, value['spared']))}" if value["spared"] else ""
            return f"{value['comment']} ({value['points']:+g}{spared})"
        case "edit":
            return f"an edited copy, with a deduction of {value['deduction']:g}"
        case "verdict":
            return f"{value['verdict']} {value['note']}"
    return ", ".join(value["names"])


@screen.get("")
def index() -> str:
    entries = desk.journal.history(before=min(max(request.args.get("before", 0, int), 0), LAST), limit=PAGE + 1)
    older = entries[PAGE - 1].id if len(entries) > PAGE else 0
    return render_template("history.html", title="History", entries=entries[:PAGE], older=older)


@screen.post("/<int:change>/undo")
def undo(change: int) -> Response:
    if not 0 < change <= desk.journal.version or not desk.journal.entry(change).who:
        abort(404, "There is no such change.")
    g.saved = desk.journal.undo(change, g.who)
    return back()
