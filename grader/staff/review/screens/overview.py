"""The first screen, which says who needs a TA, and the page of the class's figures."""

from collections.abc import Callable
from typing import Any

from flask import Blueprint, g, render_template, request

from ...batch.grades import IMPORT_ERROR, NO_WEIGHTS, UNMARKED
from ...batch.ledger import Standing
from ...batch.statistics import figures
from ...gradebook.sheet import letters
from ..web import called, desk, page_of

screen = Blueprint("overview", __name__)
PAGE = 100
# The most urgent first: a name in the address, a title, and a colour.
NEEDS = {
    "dispute": ("Differs from marks.csv", "fault"),
    "import": ("Import error", "bad"),
    "zero": ("Zero", "bad"),
    "incomplete": ("Incomplete", "fault"),
    "weights": ("No weights", "fair"),
    "stale": ("Changed since marked", "fair"),
    "missing": ("Nothing handed in", "plain"),
    "late": ("Late", "fair"),
    "unmarked": ("Unmarked answers", "plain"),
}
URGENCY = {name: place for place, name in enumerate(NEEDS)}
QUERY = ("q", "need", "sort")


def needs_of(each: Standing) -> list[str]:
    grade, marks, rubric = each.grade, each.marks, desk.cohort.rubric
    if grade.status == "excused":
        return []
    is_open = not grade.override and not marks.edited
    is_zero = grade.total == 0 or (each.report and not any(grade.parts.get(part, 1) for part in rubric.automatic))
    is_marked = (
        grade.override or not grade.work or grade.status == "unusable" or rubric.manual.keys() <= grade.parts.keys()
    )
    has = {
        "dispute": marks.disputes,
        "import": is_open and IMPORT_ERROR in grade.notes,
        "zero": is_zero and not grade.override,
        "incomplete": grade.needs_attention and grade.status != "missing" and not marks.disputes,
        "weights": not grade.override and NO_WEIGHTS in grade.notes,
        "stale": any("has changed since" in note or "edited copy" in note for note in grade.notes),
        "missing": grade.status == "missing",
        "late": grade.late and grade.late != "unknown",
        "unmarked": grade.problem.startswith(UNMARKED) or not is_marked,
    }
    return [name for name, value in has.items() if value]


def listed(also: str = "") -> tuple[list[tuple[Standing, list[str]]], dict[str, int]]:
    """The students that the address asks for, in its order, and how many have each need. `also` is an id to keep."""
    words, need, sort = (request.args.get(name, "") for name in QUERY)
    rows = [(each, needs_of(each)) for each in desk.everyone()]
    counts = dict.fromkeys(NEEDS, 0) | {"": sum(bool(needs) for _, needs in rows), "all": len(rows)}
    for name in (name for _, needs in rows for name in needs):
        counts[name] += 1

    def name_of(each: Standing) -> str:
        return called(each.grade.key, f"{each.grade.name} {each.grade.id} {each.grade.group}".strip())

    def fits(each: Standing, needs: list[str]) -> bool:
        is_needed = need in needs or need == "all" or (not need and bool(needs or wanted))
        return is_needed and all(word in letters(name_of(each)) for word in wanted)

    wanted = [letters(word) for word in words.split()[:10]]
    rows = [(each, needs) for each, needs in rows if each.grade.id == also or fits(each, needs)]
    if g.hides_names:  # the class's own order would give the names away
        rows.sort(key=lambda row: name_of(row[0]))
    keys: dict[str, Callable[[Standing, list[str]], Any]] = {
        "": lambda _, needs: URGENCY[needs[0]] if needs else len(NEEDS),
        "name": lambda each, _: name_of(each).casefold(),
        "total": lambda each, _: -1 if each.grade.total is None else each.grade.total,
        "late": lambda each, _: each.student.lateness.days or 0,
    }
    key = keys.get(column := sort.removeprefix("-"), lambda each, _: each.grade.parts.get(column, -1))
    return sorted(rows, key=lambda row: key(*row), reverse=sort.startswith("-")), counts


def list_query() -> dict[str, str]:
    """What a student's page carries along, to step through the same list and go back to it."""
    return {name: request.args[name] for name in QUERY if request.args.get(name)}


@screen.get("/")
def students() -> str:
    rows, counts = listed()
    values = {"counts": counts, "needs": NEEDS, "query": list_query()}
    return render_template("overview.html", title="Who needs me", **values, **page_of(rows, PAGE))


@screen.get("/class")
def statistics() -> str:
    values = figures([each.grade for each in desk.everyone()], desk.cohort.rubric.out_of)
    return render_template("figures.html", title="The class", summary=desk.summary, cohort=desk.cohort, **values)
