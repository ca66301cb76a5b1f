"""Writes what a run leaves for each student, and the class's spreadsheets."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from ...files import write_json, write_whole
from ...report.html import templates
from ...results import FORMAT, Report
from ..gradebook.marks import Marks
from ..gradebook.sheet import write_sheet
from ..similarity.leads import Leads, name_of
from .cohort import Cohort, Rubric
from .grades import Grade
from .store import Record, Store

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


def write_student(out: Path, cohort: Cohort, grade: Grade, record: Record, report: Report | None, marks: Marks) -> None:
    """The result and the feedback page."""
    graded = {name: record.graded[name] for name in cohort.rubric.names} if report else {}
    write_json(
        out / "results" / f"{grade.key}.json",
        (report.to_json() if report else {"format": FORMAT})
        | {
            "grade": asdict(grade) | {"out_of": cohort.rubric.out_of},
            "zip": {"name": grade.file, "sha256": record.sha256} if grade.file else None,
            "versions": {name: each.versions | {"torch": each.torch} for name, each in graded.items()},
            "handouts": record.handouts,
            "corrected": [part for each in graded.values() for part in each.corrected],
            "retried": [f"{name}.{part}" for name, each in graded.items() for part in each.retried],
            "validation": {name: each.validation for name, each in graded.items() if each.validation},
            "attached": cohort.works[grade.work].attached if grade.work else [],
        },
    )
    write_whole(out / "feedback" / f"{grade.key}.html", feedback(cohort, grade, record, report, marks))


def feedback(
    cohort: Cohort, grade: Grade, record: Record, report: Report | None, marks: Marks, for_group: bool = False
) -> bytes:
    """A page `for_group` leaves out the total and the lateness, which differ from member to member."""
    corrected = [part for each in record.graded.values() for part in each.corrected]
    values: dict[str, Any] = {
        "grade": grade,
        "report": report,
        "marks": marks,
        "record": record,
        "corrected": corrected,
    }
    results = report.assignments if report else []
    values["checked"] = {f"{each.name}.{part.name}": part.score for each in results for part in each.parts}
    title = f"Feedback for {grade.name or grade.id}"
    return render(
        "feedback.html", title=title, rubric=cohort.rubric, schedule=cohort.schedule, for_group=for_group, **values
    )


def remove_strays(out: Path, keys: Collection[str]) -> None:
    """The pages and results of students who are no longer in the download."""
    for path in [*out.glob("results/*.json"), *out.glob("feedback/*.html")]:
        if path.stem not in keys:
            path.unlink()


def write_grades(path: Path, grades: Sequence[Grade], rubric: Rubric) -> None:
    parts, out_of = [*rubric.automatic, *rubric.manual], rubric.out_of

    def rows() -> Iterator[Sequence[object]]:
        more = "group", "adjustment", "slip_days", "result"
        yield "id", "name", "total", "out_of", *parts, "late", "late_deduction", "status", "note", "file", *more
        for grade in grades:
            points = (grade.total, out_of, *map(grade.parts.get, parts))
            late = grade.late, grade.deduction or None
            rest = grade.group, grade.adjustment or None, grade.slip_days or None, grade.result
            yield grade.id, grade.name, *points, *late, grade.status, grade.remarks, grade.file, *rest

    write_sheet(path, rows())


def write_leads(path: Path, leads: Leads, verdicts: Mapping[str, Mapping[str, str]]) -> None:
    def verdict(name: str) -> list[str]:
        return [verdicts.get(name, {}).get(each, "") for each in ("verdict", "note")]

    rows: list[list[object]] = [["lead", "student", "other", "similarity", "verdict", "note"]]
    for lead in leads.pairs:
        rows.append([lead.kind, lead.first.label, lead.second.label, round(lead.similarity, 2), *verdict(lead.name)])
    for what, holders in leads.identical:
        found = verdict(name_of(what, *holders))
        rows += [[f"identical {what}", holders[0].label, other.label, 1, *found] for other in holders[1:]]
    for whose, (sign, *_) in leads.signs:
        rows.append(
            [f"{sign.file}:{sign.line} {sign.reason}", whose.label, "", None, *verdict(name_of("signs", whose))]
        )
    write_sheet(path, rows)


def basis(grade: Grade, record: Record, cohort: Cohort, marks: Marks) -> dict[str, Any]:
    """A grade, and each thing that could make the next run's differ."""
    graded = [record.graded[name] for name in cohort.rubric.names if name in record.graded]
    return {
        "grade": grade.in_short,
        "name": grade.name,
        "the zip": record.sha256,
        "the checks": [[each.versions["grader"], each.versions["rubric"]] for each in graded],
        "the data": [each.versions["data"] for each in graded],
        "a corrected handout": [part for each in graded for part in each.corrected] or None,
        "waivers": sorted(cohort.waived),
        "marks": [grade.parts.get(part) for part in cohort.rubric.manual],
        "an adjustment": [marks.adjustment, changed]
        if (changed := _changed(marks, cohort)) or marks.adjustment
        else None,
        "an override": [grade.total] if grade.override else [],
        "lateness": grade.late_share,
        "the pass mark": cohort.schedule.pass_mark,
    }


def _changed(marks: Marks, cohort: Cohort) -> dict[str, float]:
    return {part: points for part, points in marks.points.items() if part in cohort.rubric.automatic}


def changes_between(before: dict[str, dict[str, Any]], now: dict[str, dict[str, Any]]) -> Iterator[Change]:
    """Each has a `basis` for each student."""
    for student in {**now, **before}:
        old, new = before.get(student, {}), now.get(student, {})
        if not (old and new):
            grades = old.get("grade", ""), new.get("grade", "")
            yield Change(student, (new or old)["name"], *grades, "new" if new else "no longer listed")
        elif old["grade"] != new["grade"]:
            why = [what for what in new if what not in ("grade", "name") and old.get(what) != new[what]]
            yield Change(student, new["name"], old["grade"], new["grade"], ", ".join(why) or "graded again")


def record_changes(store: Store, now: dict[str, dict[str, Any]]) -> list[Change]:
    """The grades that differ from the last finished run's. changes.csv keeps those of every run."""
    changes = list(changes_between(before, now)) if (before := store.recall("grades")) else []
    if changes:
        when = datetime.now().isoformat(" ", "seconds")
        log = [*(store.recall("changes") or []), *([when, *vars(change).values()] for change in changes)]
        write_sheet(store.folder / "changes.csv", [("when", "id", "name", "before", "after", "why"), *log])
        store.keep("changes", log)
    store.keep("grades", now)
    return changes
