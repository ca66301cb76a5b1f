"""Writes what a run leaves for each student, and the class's spreadsheets."""

import io
import shutil
import zipfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from ...files import write_json, write_whole
from ...report.html import templates
from ...results import FORMAT, Report
from ...submission.layout import MAX_ZIP_BYTES
from ..gradebook.late import Lateness
from ..gradebook.marks import Marks
from ..gradebook.sheet import write_sheet
from ..platforms import Download, Submission
from ..similarity.leads import Leads
from .grades import Grade, Rubric
from .store import Record, Store, harmless_name

TEMPLATES = Path(__file__).with_name("templates")


@dataclass(frozen=True)
class Change:
    id: str
    name: str
    before: str
    after: str
    why: str


def render(template: str, **values: Any) -> bytes:
    return templates(TEMPLATES).get_template(template).render(**values).encode(errors="replace")


def write_student(
    out: Path, submission: Submission, grade: Grade, record: Record, report: Report | None, rubric: Rubric, marks: Marks
) -> None:
    """The result, the feedback page, and a copy of each file that was handed in but not graded."""
    attached = _attach(out / "files" / grade.key, submission, grade)
    versions = {name: each.versions | {"torch": each.torch} for name, each in record.graded.items()}
    graded = {each.name: record.graded[each.name] for each in rubric.assignments} if report else {}
    write_json(
        out / "results" / f"{grade.key}.json",
        (report.to_json() if report else {"format": FORMAT})
        | {
            "grade": asdict(grade) | {"out_of": rubric.out_of},
            "zip": {"name": grade.file, "sha256": record.sha256} if submission.zip else None,
            "versions": {name: versions[name] for name in graded},
            "retried": [f"{name}.{part}" for name, each in graded.items() for part in each.retried],
            "validation": {name: each.validation for name, each in graded.items() if each.validation},
            "attached": attached,
        },
    )
    title = f"Feedback for {grade.name or grade.id}"
    page = render("feedback.html", title=title, grade=grade, report=report, rubric=rubric, marks=marks, record=record)
    write_whole(out / "feedback" / f"{grade.key}.html", page)


def _attach(folder: Path, submission: Submission, grade: Grade) -> list[str]:
    shutil.rmtree(folder, ignore_errors=True)
    attached = []
    for number, file in enumerate([*submission.others, *submission.earlier], 1):
        path = folder / f"{number}-{harmless_name(file.basename)}"
        folder.mkdir(parents=True, exist_ok=True)
        try:
            if file.size > MAX_ZIP_BYTES:
                raise OSError("it is too large")
            file.copy_to(path)
            attached.append(f"files/{grade.key}/{path.name}")
        except OSError as error:
            grade.notes.append(f"{file.basename} is not attached: {error}")
    return attached


def remove_strays(out: Path, keys: Collection[str]) -> None:
    """The pages and results of students who are no longer in the download."""
    for path in [*out.glob("results/*.json"), *out.glob("feedback/*.html")]:
        if path.stem not in keys:
            path.unlink()


def write_grades(path: Path, grades: Sequence[Grade], rubric: Rubric) -> None:
    parts, out_of = [*rubric.automatic, *rubric.manual], rubric.out_of

    def rows() -> Iterator[Sequence[object]]:
        yield "id", "name", "total", "out_of", *parts, "late", "late_deduction", "status", "note", "file"
        for grade in grades:
            points = (grade.total, out_of, *map(grade.parts.get, parts))
            late = grade.late, grade.deduction or None
            yield grade.id, grade.name, *points, *late, grade.status, grade.remarks, grade.file

    write_sheet(path, rows())


def write_inventory(path: Path, download: Download) -> None:
    """A row for every file in the download."""
    rows = [(file.name, "", "not from a student") for file in download.bookkeeping]
    rows += [(file.name, "", "unassigned") for file in download.unassigned]
    for each in download.submissions:
        roles = {"counts": [each.zip] if each.zip else [], "earlier zip": each.earlier, "attached": each.others}
        rows += [(file.name, each.id, role) for role, files in roles.items() for file in files]
    write_sheet(path, [("file", "id", "role"), *sorted(rows)])


def write_leads(path: Path, leads: Leads) -> None:
    rows = [("similar code", lead.first, lead.second, round(lead.similarity, 2)) for lead in leads.pairs]
    rows += [(f"identical {what}", first, other, 1) for what, (first, *others) in leads.identical for other in others]
    write_sheet(path, [("lead", "student", "other", "similarity"), *rows])


def write_reupload(path: Path, grades: Sequence[Grade], out: Path) -> None:
    """Canvas matches feedback to a submission by its name, so each page is zipped under the name of its zip."""
    partial = path.with_name(f".{path.name}.partial")
    with zipfile.ZipFile(partial, "w") as archive:
        for grade in grades:
            if grade.file and grade.status in ("graded", "unusable"):
                inner = io.BytesIO()
                with zipfile.ZipFile(inner, "w", zipfile.ZIP_DEFLATED) as feedback:
                    feedback.write(out / "feedback" / f"{grade.key}.html", "feedback.html")
                archive.writestr(grade.file.rpartition("/")[2], inner.getvalue())
    partial.replace(path)


def basis(grade: Grade, record: Record, rubric: Rubric, waived: Sequence[str], late: Lateness) -> dict[str, Any]:
    """A grade, and each thing that could make the next run's differ."""
    graded = [record.graded[each.name] for each in rubric.assignments if each.name in record.graded]
    return {
        "grade": grade.status if grade.total is None else f"{grade.total:g}",
        "name": grade.name,
        "the zip": record.sha256,
        "the checks": [[each.versions["grader"], each.versions["rubric"]] for each in graded],
        "the data": [each.versions["data"] for each in graded],
        "waivers": sorted(waived),
        "marks": [grade.parts.get(part) for part in rubric.manual],
        "an override": [grade.total] if grade.override else [],
        "lateness": late.share,
    }


def record_changes(store: Store, now: dict[str, dict[str, Any]]) -> list[Change]:
    """The grades that differ from the last finished run's. changes.csv keeps those of every run."""
    before, changes = store.recall("grades"), []
    for student in {**now, **before} if before else ():
        old, new = before.get(student), now.get(student)
        if not (old and new):
            grades = old["grade"] if old else "", new["grade"] if new else ""
            changes.append(Change(student, (new or old)["name"], *grades, "new" if new else "no longer listed"))
        elif old["grade"] != new["grade"]:
            why = [what for what in new if what not in ("grade", "name") and old.get(what) != new[what]]
            changes.append(Change(student, new["name"], old["grade"], new["grade"], ", ".join(why) or "graded again"))
    if changes:
        when = datetime.now().isoformat(" ", "seconds")
        log = [*(store.recall("changes") or []), *([when, *vars(change).values()] for change in changes)]
        write_sheet(store.folder / "changes.csv", [("when", "id", "name", "before", "after", "why"), *log])
        store.keep("changes", log)
    store.keep("grades", now)
    return changes
