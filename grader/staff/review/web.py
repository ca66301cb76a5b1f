"""What every screen needs: the desk, the TA, names as they are to be shown, a form's fields, and saving."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from flask import abort, current_app, flash, g, redirect, request
from werkzeug import Response
from werkzeug.local import LocalProxy

from ...console import plain
from ...results import rounded
from ..batch.cohort import Student, Work
from ..marking.journal import Place
from .desk import Desk, handle

MAX_TEXT = 10_000  # characters of a comment or a reason
Item = TypeVar("Item")

desk: Desk = LocalProxy(lambda: current_app.extensions["desk"])  # type: ignore[assignment]


def found(table: Mapping[str, Item], name: str) -> Item:
    return table[name] if name in table else abort(404, "There is no such page in this class.")


def called(key: str, name: str) -> str:
    return f"Student {handle(key)[:6]}" if g.hides_names else name


def row_called(row: str) -> str:
    """A student or a group, by its id in marks.csv."""
    members = desk.members.get(row)
    if not members:
        return called(row, row)
    first = members[0]
    return called(first.key, first.name or first.id) if first.id == row else called(first.work, first.group)


def work_of(student: Student) -> Work:
    return found(desk.cohort.works, student.work)


def page_of(rows: Sequence[Item], size: int) -> dict[str, Any]:
    """For the template's `pager`."""
    pages = max(1, math.ceil(len(rows) / size))
    page = min(max(request.args.get("page", 1, int), 1), pages)
    return {"rows": rows[(page - 1) * size : page * size], "page": page, "pages": pages, "count": len(rows)}


def here(**changes: object) -> str:
    """This page's address, with some of its query changed."""
    query = urlencode({name: value for name, value in (request.args.to_dict() | changes).items() if value})
    return quote(request.path) + f"?{query}" * bool(query)


def text(name: str, needed: str = "", limit: int = MAX_TEXT) -> str:
    """A field, as marks.csv would give it back. `needed` is the message if it is empty."""
    value = unicodedata.normalize("NFC", request.form.get(name, "")).replace("\r\n", "\n").replace("\t", " ").strip()
    if len(value) > limit:
        abort(400, f"The {name} is over the limit of {limit:,} characters.")
    return plain(value, limit) if value or not needed else abort(400, needed)


def number(name: str, least: float, most: float) -> float | None:
    """None if the field is empty."""
    if not (typed := text(name)):
        return None
    try:
        if least <= (value := float(typed.replace(",", ".").replace("−", "-"))) <= most:
            return rounded(value)
    except ValueError:
        pass
    abort(400, f"{name.capitalize()} must be a number from {least:g} to {most:g}, not {typed[:30]!r}.")


def save(what: str, why: str, values: Mapping[Place, Any]) -> None:
    """Each form says which version of the journal its page showed. What is newer is never overwritten."""
    seen = request.form.get("seen", type=int)
    if seen is None or not 0 <= seen <= desk.journal.version:
        abort(400, "This form is out of date: load its page again.")
    g.saved = desk.journal.save(g.who, what, why, values, seen)


def way_back() -> str:
    """The page that the form was on, which is always one of the app's own."""
    address = request.form.get("back", "")
    return address if address.startswith("/") and address[1:2] not in ("/", "\\") and address.isprintable() else "/"


def back(address: str = "") -> Response:
    """The page then offers to undo the change."""
    if g.get("saved"):
        flash(str(g.saved))
    return redirect(address or way_back(), 303)
