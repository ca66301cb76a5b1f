"""For a one-line accident: edit a copy of a student's code, grade it in the sandbox, and take the result."""

import difflib
import secrets
import tempfile
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response

from ... import StaffError, versions
from ...batch.cohort import Cohort, Student
from ...batch.memory import recall_plan
from ...batch.packing import zip_of
from ...batch.worker import Job, Plan, Worker
from ...gradebook.marks import EditedCopy
from ...marking.journal import Place
from ...marking.scheme import EDITED
from ..packages import MAX_TEXT, text_of, unpack
from ..web import back, called, desk, found, number, save, text, work_of
from .student import code_of

screen = Blueprint("regrade", __name__, url_prefix="/student/<name>")
MAX_RUNNING = 4
KEPT = 50


@dataclass(frozen=True)
class Trial:
    work: str
    files: dict[str, str]
    seen: int  # the journal's version when it began
    outcome: Future[EditedCopy]


def _plan(student: Student) -> tuple[Plan, Path]:
    """How the class was graded, but never without the sandbox, and the student's upload."""
    plan, submission = recall_plan(desk.store), desk.store.submission(work_of(student).key)
    if not submission:
        raise StaffError(f"{desk.folder} does not hold this upload: run `batch` into it again")
    for name, then in plan.versions.items():
        now = versions.of_grader(), versions.of_rubric(name, plan.course, plan.settings.time_factor)
        if now != (then["grader"], then["rubric"]):
            raise StaffError("the grader has changed since this class was graded: run `batch` again first")
    return replace(plan, unconfined=False, validation=None), submission


def _edits_so_far(student: Student) -> dict[str, str]:
    if (trial := desk.trials.get(request.values.get("trial", ""))) and trial.work == student.work:
        return dict(trial.files)
    return dict(taken.files) if (taken := desk.standing(student).marks.edited) else {}


@screen.get("/edit")
def edit(name: str) -> str:
    _plan(student := found(desk.students, name))
    code = code_of(desk.standing(student))
    if not code["file"] or len(code["source"]) > MAX_TEXT:
        abort(404, "There is no file here that can be edited.")
    code["source"] = _edits_so_far(student).get(code["file"], code["source"])
    title = f"Edit a copy: {called(student.key, student.name or student.id)}"
    return render_template("edit.html", title=title, name=name, **code)


@screen.post("/edit")
def start(name: str) -> Response:
    student = found(desk.students, name)
    (plan, submission), paths = _plan(student), desk.files(work_of(student))
    file, source = request.form.get("file", ""), request.form.get("source", "").replace("\r\n", "\n")
    if file not in paths or not file.endswith(".py") or len(source) > MAX_TEXT:
        abort(400, f"Only the package's own .py files can be edited, up to {MAX_TEXT:,} characters.")
    originals = {each: text_of(paths[each]) for each in [*_edits_so_far(student), file] if each in paths}
    edits = _edits_so_far(student) | {file: source}
    files = {each: edits[each] for each in originals if edits[each] != originals[each]}
    if not files:
        abort(400, "Nothing was changed, so there is nothing to grade.")
    if sum(not each.outcome.done() for each in desk.trials.values()) >= MAX_RUNNING:
        abort(429, f"{MAX_RUNNING} copies are being graded already: try again when one is done.")
    copy = EditedCopy(desk.ledger.record(student.work).sha256, files, _diff(originals, files), [], [])
    outcome = desk.jobs.submit(_grade, plan, submission, desk.cohort, copy)
    desk.trials[trial := secrets.token_hex(6)] = Trial(student.work, files, desk.journal.version, outcome)
    for old in list(desk.trials)[:-KEPT]:
        del desk.trials[old]
    return redirect(url_for(".result", name=name, trial=trial), 303)


def _diff(originals: dict[str, str], files: dict[str, str]) -> str:
    def lines(name: str) -> list[str]:
        before, after = (each[name].removesuffix("\n").split("\n") for each in (originals, files))
        return [f"homework/{name}", *list(difflib.unified_diff(before, after, n=2, lineterm=""))[2:]]

    return "\n".join(line for name in files for line in lines(name))


def _grade(plan: Plan, submission: Path, cohort: Cohort, copy: EditedCopy) -> EditedCopy:
    names = cohort.rubric.names
    if versions.of_assignments(plan.settings, plan.course, plan.handouts) != plan.versions:
        raise StaffError(f"the data in {plan.settings.data} has changed since this class was graded: run `batch` again")
    with tempfile.TemporaryDirectory(prefix="seqlab-") as temporary:
        unpack(submission, names, package := Path(temporary, "homework"))
        contents = {name: path.read_bytes() for name, path in versions.files_under(package).items()}
    contents |= {name: source.encode(errors="replace") for name, source in copy.files.items()}
    with zip_of({f"homework/{name}": each for name, each in contents.items()}) as file, closing(Worker(plan)) as worker:
        try:
            outcome = worker.run(Job("edited.zip", file.read(), tuple(names)))
        except StaffError:
            raise StaffError("the sandbox is not available here: use Linux 5.13 or newer, or set the points") from None
    if not outcome.report:
        raise StaffError(outcome.unusable or outcome.fault)
    if error := next((check for check in outcome.report.checks if check.status == "error"), None):
        raise StaffError(f'"{error.title}" could not be run: {error.message}')
    return replace(copy, results=outcome.report.assignments, graded_with=[cohort.versions, cohort.waived])


def _trial(student: Student, trial: str) -> Trial:
    return found({key: each for key, each in desk.trials.items() if each.work == student.work}, trial)


@screen.get("/trial/<trial>")
def result(name: str, trial: str) -> ResponseReturnValue:
    student = found(desk.students, name)
    if not (outcome := _trial(student, trial).outcome).done():
        return render_template("waiting.html", title="Grading the copy in the sandbox"), {"Refresh": "1"}
    copy, report = outcome.result(), desk.standing(student).report
    before, after = (
        {f"{each.name}.{part.name}": part.score for each in results for part in each.parts}
        for results in (report.assignments if report else [], copy.results)
    )
    gain = sum(max(0, points - before.get(part, 0)) for part, points in after.items())
    title = f"The edited copy: {called(student.key, student.name or student.id)}"
    values = {"copy": copy, "before": before, "after": after, "gain": gain, "seen": desk.trials[trial].seen}
    return render_template("trial.html", title=title, name=name, trial=trial, **values)


@screen.post("/trial/<trial>")
def take(name: str, trial: str) -> Response:
    student = found(desk.students, name)
    if not (outcome := _trial(student, trial).outcome).done():
        abort(409, "The copy is still being graded.")
    if outcome.result().sha256 != desk.ledger.record(student.work).sha256:
        abort(409, "The student has handed in another upload since this copy was made.")
    reason = " ".join(text("reason", "Say what you changed: the student sees it.").split())
    copy = replace(outcome.result(), deduction=number("deduction", 0, desk.cohort.rubric.out_of) or 0, reason=reason)
    save("Took an edited copy", reason, {Place("edit", work_of(student).id): EDITED.dump_python(copy, mode="json")})
    return back(url_for("student.show", name=name))


@screen.post("/edit/drop")
def drop(name: str) -> Response:
    save("Went back to the original", "", {Place("edit", work_of(found(desk.students, name)).id): None})
    return back()
