"""One student: their grade and failed checks beside their code, and the forms that change their marks."""

from typing import Any

from flask import Blueprint, abort, render_template, request
from werkzeug import Response

from ....problems import problems_of
from ...batch import outputs
from ...batch.cohort import Student
from ...batch.grades import tag
from ...batch.ledger import Standing
from ...batch.statistics import cause_of
from ...marking.journal import Place
from ...marking.merging import cells_of, own_value, settled
from ...marking.scheme import cause_id
from ..packages import highlighted, place_of, text_of
from ..web import back, called, desk, found, number, save, text
from .overview import NEEDS, list_query, listed, needs_of

screen = Blueprint("student", __name__, url_prefix="/student/<name>")


def rows_of(student: Student) -> list[str]:
    """In marks.csv: the group's, if there is one, and then the student's own."""
    return list(dict.fromkeys([*([desk.cohort.works[student.work].id] if student.work else []), student.id]))


def code_of(standing: Standing) -> dict[str, Any]:
    """The file that the address asks for, or else the one with the most urgent problem."""
    work = desk.cohort.works.get(standing.student.work)
    paths = {name: path for name, path in desk.files(work).items() if name.endswith(".py")} if work else {}
    own = desk.store.traits(standing.student.work).code if work else {}
    problems = problems_of(standing.report.assignments) if standing.report else []
    places = [place_of(each.first.suspect or each.first.where) for each in problems]
    files = sorted(paths, key=lambda name: (name not in own and all(name != at[0] for at in places), name))
    asked = request.args.get("file", ""), request.args.get("line", 0, int)
    choices = [asked, *places, *((name, 0) for name in files)]
    file, line = next((each for each in choices if each[0] in paths), ("", 0))
    flagged = {at[1] for at in places if at[0] == file}
    source = text_of(paths[file]) if file else ""
    return {"problems": problems, "files": files, "file": file, "line": line, "flagged": flagged, "source": source}


@screen.get("")
def show(name: str) -> str:
    standing = desk.standing(student := found(desk.students, name))
    order = [each.student for each, _ in listed(also=student.id)[0]]
    place, code = next(place for place, each in enumerate(order) if each is student), code_of(standing)
    results = standing.report.assignments if standing.report else []
    parts = {f"{each.name}.{part.name}": part for each in results for part in each.parts}
    causes = {id(check): cause_id(label, cause_of(check)) for label, part in parts.items() for check in part.checks}
    return render_template(
        "student.html",
        title=called(student.key, student.name or student.id),
        name=name,
        lines=list(enumerate(highlighted(code["source"]), 1)),
        neighbours=[order[each] if 0 <= each < len(order) else None for each in (place - 1, place + 1)],
        query=list_query(),
        rows=rows_of(student),
        parts=parts,
        cause_named=lambda check: causes[id(check)],
        needs=[NEEDS[each] for each in needs_of(standing)],
        disputes={row: desk.ledger.marks_of(row).disputes for row in rows_of(student)},
        entries=desk.journal.history(tuple(rows_of(student)), limit=20),
        **vars(standing),
        **code,
    )


@screen.get("/feedback")
def feedback(name: str) -> bytes:
    each = desk.standing(found(desk.students, name))
    return outputs.feedback(desk.cohort, each.grade, each.record, each.report, each.marks)


def _row_in_form(student: Student) -> str:
    return rows_of(student)[-1 if text("scope") == "own" else 0]


@screen.post("/mark")
def mark(name: str) -> Response:
    """Set one part, the adjustment, the total or the comment. An empty value clears it."""
    student, rubric = found(desk.students, name), desk.cohort.rubric
    row, field = _row_in_form(student), text("field")
    ranges = {part: (0.0, most) for part, most in (rubric.automatic | rubric.manual).items()}
    ranges |= {"adjustment": (-rubric.out_of, rubric.out_of), "override": (0, rubric.out_of)}
    value = text("points") or None if field in ("comment", "reason") else number("points", *found(ranges, field))
    if value is None or "clear" in request.form:
        save(f"Cleared {field}", "", {Place("mark", row, field): None})
        return back()
    is_change = field in ranges and field not in rubric.manual
    reason = " ".join(text("reason", "A change of points needs a reason, which the student sees." * is_change).split())
    marked = {"value": value, "reason": reason, "zip": tag(desk.standing(student).record)}
    save(f"Set {field}", reason, {Place("mark", row, field): marked})
    return back()


@screen.post("/settle")
def settle(name: str) -> Response:
    """Choose between the app's value and that of marks.csv."""
    ledger, row, column = desk.ledger, _row_in_form(found(desk.students, name)), text("field")
    marks = ledger.marks_of(row)
    if column not in marks.disputes or text("between") != repr(marks.disputes[column]):
        abort(409, "One of the two values has changed since this page was loaded: load it again.")
    ours, theirs = marks.disputes[column]
    values = settled(row, ledger.marks.stamps.get(row, ""), ledger.agreed(row), column, theirs)
    if text("keep") == "file":
        own = desk.journal.of("mark", row)
        value = own_value(column, theirs, own, marks)
        if cells_of(ledger.compose(row, {**own, column: value or {}})).get(column) != theirs:
            abort(409, f"{column} follows from other marks in the app: change those, or keep the app's value.")
        values[Place("mark", row, column)] = value and {"value": value["value"]}
    kept, dropped = (theirs, ours) if text("keep") == "file" else (ours, theirs)
    words = ["blank" if each is None else f"{each:g}" for each in (kept, dropped)]
    save(f"Kept {words[0]} for {column}, and not {words[1]}", "marks.csv and the app differed", values)
    return back()
