"""Join the assignments' grades into one sheet for the term. Each folder is published again first, with its marks."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ...results import rounded
from .. import INCOMPLETE, StaffError
from ..batch.cohort import Cohort, label
from ..batch.freshness import refuse_if_stale
from ..batch.grades import PASSED, Grade
from ..batch.memory import is_grades_folder, open_grades, recall_cohort
from ..batch.publishing import print_changes, print_list, publish
from ..batch.slip_days import order, refuse_strangers
from ..batch.store import GRADES, Store
from ..gradebook.sheet import write_sheet

SHEET = "term.csv"


@dataclass
class Person:
    id: str
    name: str = ""
    grades: dict[Path, Grade] = field(default_factory=dict)  # by the assignment's folder


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="*", type=Path, metavar="GRADES", help=f"the assignments' folders (default: all in {GRADES}/)")
    add("--out", type=Path, metavar="FILE", help=f"the sheet to write (default: {SHEET} beside the folders)")


def run(args: Namespace) -> int:
    cohorts = _read_folders(args.folders or [GRADES])
    out = args.out or next(iter(cohorts)).parent / SHEET
    if out.suffix.lower() != ".csv" or any(out.resolve().is_relative_to(folder.resolve()) for folder in cohorts):
        raise StaffError(f"--out {out} must be a .csv file outside the assignments' folders")
    people: dict[str, Person] = {}
    for folder, cohort in cohorts.items():
        with open_grades(folder) as store:
            published = publish(store)
        print_changes(f"Changed in {folder}, so upload its grades again", published.changes)
        for student, grade in zip(cohort.students, published.grades, strict=True):
            person = people.setdefault(student.person.casefold(), Person(student.person))
            if person.grades.setdefault(folder, grade) is not grade:
                raise StaffError(f"in {folder}, two students are both known as {student.person}: fix the --roster")
            person.name = student.name or person.name
    ordered = sorted(people.values(), key=lambda each: ((each.name or each.id).casefold(), each.id))
    rows = [dict(_cells(person, cohorts)) for person in ordered]
    write_sheet(out, [list(rows[0]), *(list(row.values()) for row in rows)])
    print(f"Wrote {out}: {len(rows):,} students, for {', '.join(map(_title, cohorts.values()))}")
    for title, has_total in (("Counted as 0", True), ("With no total yet", False)):
        noted = [row for row in rows if row["note"] and (row["total"] is not None) == has_total]
        print_list(title, [f"{label(str(row['name']), str(row['id']))}: {row['note']}" for row in noted], out.name)
    return INCOMPLETE if any(row["total"] is None for row in rows) else 0


def _read_folders(paths: list[Path]) -> dict[Path, Cohort]:
    """In the order in which they were due. A folder of grades folders stands for them all."""
    folders = []
    for path in paths:
        found = [path] if is_grades_folder(path) else sorted(filter(is_grades_folder, path.glob("*")))
        if not found:
            raise StaffError(f"{path} holds no grades: give the folders that `batch` wrote")
        folders += found
    cohorts = dict(sorted(((each, recall_cohort(Store(each))) for each in folders), key=lambda pair: order(pair[1])))
    places: dict[str, Path] = {}
    for folder, cohort in cohorts.items():
        refuse_if_stale(folder, cohort)
        refuse_strangers(folder, cohort, next(iter(cohorts.values())), "the term's sheet")
        for name in cohort.rubric.names:
            if places.setdefault(name, folder) != folder:
                raise StaffError(f"{places[name]} and {folder} both hold {name}: name the folders that count")
    return cohorts


def _title(cohort: Cohort) -> str:
    return "+".join(cohort.rubric.names)


def _cells(person: Person, cohorts: dict[Path, Cohort]) -> Iterator[tuple[str, object]]:
    """Missing work counts as 0. Work that is excused, or was not assigned, counts on neither side."""
    yield from (("id", person.id), ("name", person.name))
    total, out_of, is_final, notes = 0.0, 0.0, True, []
    for folder, cohort in cohorts.items():
        grade = person.grades.get(folder)
        status = grade.status if grade else "not assigned" if person.id in cohort.not_assigned else "missing"
        yield (
            f"{_title(cohort)} (out of {cohort.rubric.out_of:g})",
            grade.total if grade and grade.total is not None else status,
        )
        if cohort.schedule.pass_mark is not None:
            yield f"{_title(cohort)} result", grade and grade.result
        if status not in ("excused", "not assigned"):
            total += ((grade and grade.share(cohort.rubric.out_of)) or 0) * cohort.rubric.out_of
            out_of += cohort.rubric.out_of
            is_final &= status in ("graded", "missing")
            notes += [f"{_title(cohort)} is {status}"] * (status != "graded")
    yield from (("total", rounded(total) if is_final else None), ("out_of", rounded(out_of)))
    yield "percent", rounded(100 * total / out_of) if is_final and out_of else None
    if any(cohort.schedule.pass_mark is not None for cohort in cohorts.values()):
        yield PASSED, sum(grade.result == PASSED for grade in person.grades.values())
    if any(cohort.schedule.slip_days for cohort in cohorts.values()):
        yield "slip_days_used", sum(grade.slip_days for grade in person.grades.values())
    yield "note", "; ".join(notes)
