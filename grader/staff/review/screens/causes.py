"""Mistakes that students share: everyone who made one, with their code, and one comment or adjustment for them all."""

from typing import Any

from flask import Blueprint, abort, g, render_template, request
from werkzeug import Response

from ...batch.cohort import Work
from ...batch.statistics import cause_of
from ...marking.journal import Place
from ..desk import handle
from ..packages import highlighted, place_of, text_of
from ..web import back, desk, found, number, page_of, save, text

screen = Blueprint("causes", __name__, url_prefix="/causes")
PAGE = 10
AROUND = 8  # lines


@screen.get("")
def index() -> str:
    return render_template("causes.html", title="Causes", **page_of(list(desk.causes.items()), 100))


def _works(name: str) -> dict[str, Work]:
    works = {handle(grade.work): desk.cohort.works[grade.work] for grade in found(desk.causes, name)[2]}
    return dict(sorted(works.items())) if g.hides_names else works


def _case(work: Work, label: str, cause: str) -> dict[str, Any]:
    """The failed check, with the function that it points to, or else the lines around its place."""
    standing = desk.standing(desk.members[work.id][0])
    assignment, _, name = label.partition(".")
    part = next(each for each in standing.record.graded[assignment].result.parts if each.name == name)
    check = min((each for each in part.checks if cause_of(each) == cause), key=lambda each: not each.where)
    file, line = place_of(check.suspect or check.where)
    traits = desk.store.traits(work.key)
    spans = [(each.first, each.last) for each in traits.functions if each.file == file]
    first, last = next((each for each in spans if each[0] <= line <= each[1]), (line - AROUND, line + AROUND))
    first, last = max(first, line - 5 * AROUND), min(last, line + 5 * AROUND)
    own = dict(traits.code.get(file, ()))
    if line and line not in own and (path := desk.files(work).get(file)):  # it is in the starter's code
        own = dict(enumerate(text_of(path).split("\n"), 1))
    shown = {n: each for n, each in own.items() if first <= n <= last} if line else {}
    lines = list(zip(shown, highlighted("\n".join(shown.values()) + "\n"), strict=False))
    return {
        "work": work,
        "standing": standing,
        "part": part,
        "check": check,
        "file": file,
        "line": line,
        "lines": lines,
    }


@screen.get("/<name>")
def show(name: str) -> str:
    part, cause, _ = found(desk.causes, name)
    works = list(_works(name).values())
    page = page_of(works, PAGE)
    page["rows"] = [_case(work, part, cause) for work in page["rows"]]
    shared = desk.journal.at(Place("cause", "", name))
    return render_template("cause.html", title=cause, name=name, part=part, shared=shared, works=works, **page)


@screen.post("/<name>")
def treat(name: str) -> Response:
    part, place = found(desk.causes, name)[0], Place("cause", "", name)
    if "clear" in request.form:
        save(f"Removed the shared comment on a mistake in {part}", "", {place: None})
        return back()
    most = desk.cohort.rubric.automatic[part]
    comment = " ".join(text("comment", "Write a comment: the students see it, as the reason for any points.").split())
    shared = {"part": part, "comment": comment, "points": number("points", -most, most) or 0}
    shared["spared"] = (desk.journal.at(place) or {}).get("spared", [])
    save(f"Commented on a mistake in {part} for everyone who made it", comment, {place: shared})
    return back()


@screen.post("/<name>/<work>")
def spare(name: str, work: str) -> Response:
    """Leave one student out, or take them in again."""
    row, place = found(_works(name), work).id, Place("cause", "", name)
    shared = desk.journal.at(place) or abort(409, "Somebody has removed the comment for this cause.")
    spared = sorted({*shared["spared"], row} if text("spare") else {*shared["spared"]} - {row})
    save(f"Changed who gets the comment on a mistake in {shared['part']}", "", {place: shared | {"spared": spared}})
    return back()
