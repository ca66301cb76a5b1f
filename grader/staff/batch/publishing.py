"""Turns the records into grades, and writes everything that a run leaves in its folder."""

import base64
import hashlib
import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ...files import write_whole
from ..gradebook.canvas import Gradebook
from ..gradebook.late import LatePolicy
from ..gradebook.marks import Marks, MarksFile
from ..platforms import Download
from ..similarity.leads import Leads, Source, find_leads
from . import outputs
from .grades import Grade, Rubric, report_of, settle, tag
from .originals import REFERENCE
from .outputs import Change
from .roster import Roster
from .statistics import Statistics, histogram
from .store import Record, Store
from .worker import Plan


@dataclass
class Cohort:
    """Everything that the instructor gave, read and checked."""

    download: Download
    roster: Roster
    rubric: Rubric
    gradebook: Gradebook | None
    late: LatePolicy
    marks: MarksFile
    earlier: dict[str, str] = field(default_factory=dict)  # labels, by key in the store


@dataclass
class Published:
    grades: list[Grade]
    changes: list[Change]
    leads: Leads
    warnings: list[str]


def publish(cohort: Cohort, plan: Plan, store: Store) -> Published:
    out, rubric, roster = store.folder, cohort.rubric, cohort.roster
    cohort.marks.read(roster.ids)  # again: someone may have been marking while we graded
    summary, grades, bases, prefilled = Statistics(rubric), [], {}, []
    for key, submission in roster.students.items():
        record = store.record(key) if submission.zip else Record()
        marks, report = cohort.marks.by_student.get(submission.id, Marks()), report_of(record, rubric)
        listed = roster.gradebook_ids.get(submission.id)
        excused = bool(cohort.gradebook and listed and cohort.gradebook.is_excused(listed))
        lateness = cohort.late.of(submission)
        grades.append(grade := settle(submission, key, record, rubric, marks, lateness, excused))
        if cohort.gradebook and not listed:
            grade.notes.append("not in the gradebook")
        outputs.write_student(out, submission, grade, record, report, rubric, marks)
        if report:
            summary.add(grade, report, record, plan.validation is not None)
        bases[grade.id] = outputs.basis(grade, record, rubric, plan.settings.waived, lateness)
        prefilled.append((grade.id, grade.name, _answers(store, key) if report else "", tag(record)))
    outputs.remove_strays(out, roster.students)
    outputs.write_grades(out / "grades.csv", grades, rubric)
    outputs.write_inventory(out / "files.csv", cohort.download)
    cohort.marks.prefill(prefilled, backup=out / "marks.backup.csv")
    _write_for_canvas(cohort, grades, store)
    leads = _leads(cohort, grades, store)
    published = Published(grades, outputs.record_changes(store, bases), leads, list(_warnings(cohort, grades, plan)))
    links = {student: answers for student, _, answers, _ in prefilled}
    write_whole(out / "index.html", _index(cohort, plan, published, summary, links, store))
    return published


def _answers(store: Store, key: str) -> str:
    paths = (f"answers/{key}/answers.md", f"answers/{key}/")
    return next((path for path in paths if (store.folder / path).exists()), "")


def _write_for_canvas(cohort: Cohort, grades: list[Grade], store: Store) -> None:
    """A file that this run does not make is removed, so that old grades are never uploaded by mistake."""
    imported, feedback = store.folder / "canvas-import.csv", store.folder / "canvas-feedback.zip"
    imported.unlink(missing_ok=True)
    feedback.unlink(missing_ok=True)
    if cohort.gradebook:
        ids, out_of = cohort.roster.gradebook_ids, cohort.rubric.out_of
        shares = {
            ids[grade.id]: grade.total / out_of for grade in grades if grade.total is not None and grade.id in ids
        }
        cohort.gradebook.write_import(imported, shares)
    if cohort.download.platform == "canvas":
        outputs.write_reupload(feedback, grades, store.folder)


def _leads(cohort: Cohort, grades: list[Grade], store: Store) -> Leads:
    def source(key: str, label: str) -> Source:
        return Source(label, partial(store.traits, key))

    leads = find_leads(
        [source(grade.key, grade.label) for grade in grades if grade.file and grade.status != "unusable"],
        [source(key, label) for key, label in cohort.earlier.items()],
        source(REFERENCE, "the reference solution"),
    )
    outputs.write_leads(store.folder / "similar.csv", leads)
    return leads


def _warnings(cohort: Cohort, grades: list[Grade], plan: Plan) -> Iterator[str]:
    if count := sum(bool(grade.problem) and not grade.needs_attention for grade in grades):
        yield f"Incomplete until a person marks them: {count}. Fill in marks.csv, and run this again."
    yield from (*cohort.late.strangers, *cohort.marks.strangers)
    if count := len(cohort.download.unassigned):
        yield f"Files that belong to no student: {count}, such as {cohort.download.unassigned[0].name}. See files.csv."
    if cohort.gradebook and (count := len(grades) - len(cohort.roster.gradebook_ids)):
        yield f"Students who are not in the gradebook, and so not in canvas-import.csv: {count}."
    late = Counter(grade.late for grade in grades)
    if late["flagged"]:
        yield (
            f"Flagged late by Canvas: {late['flagged']}. Its file names carry no time, so nothing is taken off "
            "without --due, --late-per-day and --times."
        )
    if late["unknown"]:
        yield f"Students with no time of submission, from whom nothing is taken off: {late['unknown']}. Give --times."
    if any(grade.deduction for grade in grades) and (cohort.gradebook or cohort.download.platform == "canvas"):
        yield "The late deductions are in these grades. If Canvas has a late policy of its own, it would deduct again."
    if plan.unconfined:
        yield "With --unconfined, a submission may have been able to read the data or other students' work."


def _index(
    cohort: Cohort, plan: Plan, published: Published, summary: Statistics, answers: dict[str, str], store: Store
) -> bytes:
    totals = [grade.total for grade in published.grades if grade.total is not None]
    script = (outputs.TEMPLATES / "sort.js").read_text(encoding="utf-8")
    values: dict[str, Any] = {
        "title": f"Grades: {', '.join(plan.settings.assignments)}",
        "rubric": cohort.rubric,
        "plan": plan,
        "counts": Counter(grade.status for grade in published.grades),
        "mean": round(statistics.fmean(totals), 1) if totals else None,
        "median": round(statistics.median(totals), 1) if totals else None,
        "histogram": histogram(totals, cohort.rubric.out_of),
        "summary": summary,
        "answers": answers,
        "attached": {folder.name for folder in store.folder.glob("files/*")},
        "unassigned": cohort.download.unassigned,
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return outputs.render("index.html", **values, **vars(published))
