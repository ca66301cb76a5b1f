"""Keeps the class and the plan in the grades folder, so that it can be published and regraded from there alone."""

import json
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ...course import Schedule
from ...files import write_whole
from .. import StaffError
from ..gradebook.export import Entry, Gradebook
from ..gradebook.late import Lateness
from ..platforms import read_gradebook
from .cohort import Cohort, Rubric, Student, Work, label
from .store import GRADES, Store, open_store
from .worker import Plan

COHORT, PLAN = TypeAdapter(Cohort), TypeAdapter(Plan)


def keep_cohort(store: Store, cohort: Cohort) -> None:
    write_whole(store.cache / "class.json", COHORT.dump_json(cohort))


def keep_plan(store: Store, plan: Plan) -> None:
    write_whole(store.cache / "plan.json", PLAN.dump_json(plan))


def is_grades_folder(folder: Path) -> bool:
    store = Store(folder)
    return (store.cache / "class.json").is_file() or (store.cache / "grades.json").is_file()


def require_grades(folder: Path) -> None:
    if not is_grades_folder(folder):
        raise StaffError(f"{folder} holds no grades: give the folder that `batch` wrote, such as {GRADES / 'language'}")


def open_grades(folder: Path) -> AbstractContextManager[Store]:
    """A folder that `batch` wrote, locked against other runs."""
    require_grades(folder)
    return open_store(folder)


def former_ids(store: Store, cohort: Cohort) -> list[str]:
    """Every id that has had a row in marks.csv, or is about to have one."""
    ids = _published_ids(store) | set((store.recall("class") or {}).get("former", ()))
    return sorted(ids | {each.id for each in cohort.students} | {each.id for each in cohort.works.values()})


def _published_ids(store: Store) -> set[str]:
    return {*(store.recall("grades") or ()), *(student for _, student, *_ in store.recall("changes") or ())}


def recall_cohort(store: Store) -> Cohort:
    path = store.cache / "class.json"
    try:
        return COHORT.validate_json(path.read_bytes()) if path.exists() else _from_results(store)
    except (ValueError, KeyError, TypeError):
        raise StaffError(f"{store.folder} is damaged: run `batch` into it again, which keeps marks.csv") from None


def recall_plan(store: Store) -> Plan:
    """How the last run graded, for a Worker that is to grade in the same way."""
    try:
        return PLAN.validate_json((store.cache / "plan.json").read_bytes())
    except (FileNotFoundError, ValidationError):
        raise StaffError(f"{store.folder} does not say how it was graded: run `batch` into it again") from None


def _enter(gradebook: Gradebook, student: Student) -> str:
    """An import has no row for a student who had no grade yet. Canvas needs only the ID."""
    gradebook.entries[student.id] = Entry(student.id, student.name, len(gradebook.rows))
    gradebook.rows.append([{"Student": student.name, "ID": student.id}.get(title, "") for title in gradebook.head[0]])
    return student.id


def _from_results(store: Store) -> Cohort:
    """Version 0.1 kept no class, so it is put together from what that version published."""
    saved = [json.loads(path.read_bytes()) for path in store.folder.glob("results/*.json")]
    saved.sort(key=lambda each: ((each["grade"]["name"] or each["grade"]["id"]).casefold(), each["grade"]["id"]))
    history, shares = store.recall("history") or [], store.recall("grades")
    fullest: dict[str, Any] = max(saved, key=lambda each: len(each.get("assignments", [])))
    graded = fullest["assignments"]
    rubric = Rubric(
        [each["name"] for each in graded],
        {f"{each['name']}.{part['name']}": part["max_score"] for each in graded for part in each["parts"]},
        {f"{each['name']}.{part}": most for each in graded for part, most in each["manual"].items()},
    )
    imported = store.folder / "canvas-import.csv"
    cohort = Cohort(rubric, [], {}, "", gradebook=read_gradebook(imported) if imported.exists() else None)
    cohort.versions, cohort.former = fullest["versions"], sorted(_published_ids(store))
    cohort.waived = [option.removeprefix("--waive ") for option in history if option.startswith("--waive ")]
    entries = cohort.gradebook.entries if cohort.gradebook else {}
    listed = {login: each.id for each in entries.values() for login in each.logins} | {each: each for each in entries}
    is_canvas, rates = (store.folder / "canvas-feedback.zip").exists(), [0.0]
    for result in saved:
        grade, late = result["grade"], result["grade"]["late"]
        student = Student(grade["id"], grade["name"], grade["key"], excused=grade["status"] == "excused")
        student.listed = listed.get(student.id, "")
        if cohort.gradebook and is_canvas and not student.listed and "not in the gradebook" not in grade["notes"]:
            student.listed = _enter(cohort.gradebook, student)
        student.person = student.listed or student.id
        student.lateness = Lateness(int(late or 0)) if late.isdigit() or not late else Lateness(None, late == "flagged")
        rates.append(shares[student.id]["lateness"] / (student.lateness.days or 1))
        if grade["file"] or result["attached"]:
            student.work, student.reply = student.key, grade["file"].rpartition("/")[2] * is_canvas
            others = [name.rpartition("/")[2] for name in result["attached"]]
            work = Work(student.key, student.id, label(student.name, student.id), grade["file"], others)
            cohort.works[work.key], work.attached = work, result["attached"]
        cohort.students.append(student)
    cohort.platform, cohort.schedule = "canvas" if is_canvas else "folder", Schedule(per_day=max(rates))
    return cohort
