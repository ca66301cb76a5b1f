"""From a grades folder to grades, feedback pages, the class's page and the platform's files."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from ...console import plain
from ...files import write_whole
from ..gradebook.marks import Marks
from ..similarity.blocks import blocks_of
from ..similarity.leads import Leads, Source, find_leads, name_of
from . import outputs
from .cohort import Cohort, label
from .grades import Grade, tag
from .ledger import Ledger
from .memory import keep_cohort
from .originals import REFERENCE
from .outputs import Change
from .returns import write_returns
from .statistics import Statistics, figures
from .store import Store

LISTED = 20  # lines of each kind in the terminal
SIDE_BY_SIDE = 25  # pairs on the class's page
LEADS = TypeAdapter(Leads)


@dataclass
class Published:
    grades: list[Grade]
    changes: list[Change]  # since it was last published
    leads: Leads
    warnings: list[str]
    uploads: list[str]  # the files for the platform, by name

    @property
    def is_incomplete(self) -> bool:
        return any(grade.status == "incomplete" for grade in self.grades)


def publish(store: Store) -> Published:
    """Write all that follows from the folder's records and marks. Nothing is graded, and no download is needed."""
    ledger = Ledger(store)
    out, cohort = store.folder, ledger.cohort
    keep_cohort(store, cohort)  # an earlier version's class is read from the files that are about to be replaced
    ledger.take_in_marks_file()
    summary, grades, bases = Statistics(cohort), [], {}
    rows: dict[str, tuple[str, str, str, str]] = {}  # of marks.csv
    marks: dict[str, Marks] = {}
    for each in ledger:
        grades.append(grade := each.grade)
        outputs.write_student(out, cohort, grade, each.record, each.report, each.marks)
        if each.report:
            summary.add(grade, each.report, each.record)
        bases[grade.id] = outputs.basis(grade, each.record, cohort, each.marks)
        ours = _answers(store, grade.work) if each.report else "", tag(each.record)
        if grade.group and grade.work:
            rows[cohort.works[grade.work].id] = cohort.works[grade.work].id, grade.group, *ours
            marks |= {row: ledger.marks_of(row) for row in (cohort.works[grade.work].id, grade.id)}
        rows[grade.id] = grade.id, grade.name, *ours
        marks.setdefault(grade.id, each.marks)
    outputs.remove_strays(out, {each.key for each in cohort.students})
    outputs.write_grades(out / "grades.csv", grades, cohort.rubric)
    newer = ledger.for_marks_file(marks) if ledger.journal.version else {}
    ledger.marks.prefill(rows.values(), out / "marks.backup.csv", newer)
    uploads, warnings = write_returns(ledger, grades)
    warnings = [*_warnings(cohort, grades, summary), *ledger.marks.strangers, *warnings]
    published = Published(grades, outputs.record_changes(store, bases), leads_of(cohort, store), warnings, uploads)
    outputs.write_leads(out / "similar.csv", published.leads, ledger.journal.of("verdict"))
    links = {student: answers for student, _, answers, _ in rows.values()}
    write_whole(out / "index.html", _index(ledger, published, summary, links))
    store.keep("published", ledger.journal.version)
    return published


def _answers(store: Store, key: str) -> str:
    paths = (f"answers/{key}/answers.md", f"answers/{key}/")
    return next((path for path in paths if (store.folder / path).exists()), "")


def leads_of(cohort: Cohort, store: Store) -> Leads:
    """A group's work is compared once, so partners are never leads against each other."""

    works = dict.fromkeys(each.work for each in cohort.students if each.work and cohort.works[each.work].file)
    students = [Source(key, cohort.works[key].label) for key in works]
    earlier = [Source(key, label) for key, label in cohort.earlier.items()]
    leads = find_leads(students, earlier, Source(REFERENCE, "the reference solution"), store.traits)
    store.keep("leads", LEADS.dump_python(leads, mode="json"))
    return leads


def _warnings(cohort: Cohort, grades: list[Grade], summary: Statistics) -> Iterator[str]:
    if count := sum(bool(grade.problem) and not grade.needs_attention for grade in grades):
        yield f"Incomplete until a person marks them: {count}. Use the review app or marks.csv, and publish."
    if count := len(summary.import_errors):
        yield f"Students with an error at import: {count}. One typo there can cost every point, so look at their code."
    yield from cohort.warnings
    if count := len(cohort.unassigned):
        yield f"Files that belong to no student: {count}, such as {cohort.unassigned[0]}. See files.csv."
    late = Counter(grade.late for grade in grades)
    if late["flagged"]:
        yield (
            f"Flagged late by Canvas: {late['flagged']}. Its file names carry no time, so nothing is taken off "
            "without a due date, a rate and --times."
        )
    if late["unknown"]:
        yield f"Students with no time of submission, from whom nothing is taken off: {late['unknown']}. Give --times."
    platforms = cohort.platform, cohort.gradebook and cohort.gradebook.platform
    if any(grade.deduction for grade in grades) and "canvas" in platforms:
        yield "The late deductions are in these grades. If Canvas has a late policy of its own, it would deduct again."


def _index(ledger: Ledger, published: Published, summary: Statistics, answers: dict[str, str]) -> bytes:
    cohort, leads, traits = ledger.cohort, published.leads, ledger.store.traits
    script = (outputs.TEMPLATES / "sort.js").read_text(encoding="utf-8")
    values: dict[str, Any] = {
        "title": f"Grades: {', '.join(cohort.rubric.names)}",
        "cohort": cohort,
        "rubric": cohort.rubric,
        **figures(published.grades, cohort.rubric.out_of),
        "summary": summary,
        "answers": answers,
        "verdicts": ledger.journal.of("verdict"),
        "name_of": name_of,
        "blocks": [
            blocks_of(traits(p.first.key), traits(p.second.key), leads.common) for p in leads.pairs[:SIDE_BY_SIDE]
        ],
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return outputs.render("index.html", **values, **vars(published))


def sum_up(published: Published, out: Path) -> None:
    """For the terminal."""
    statuses = Counter(grade.status for grade in published.grades)
    print(f"{len(published.grades):,} students: {', '.join(f'{n:,} {status}' for status, n in statuses.most_common())}")
    for status in ("incomplete", "unusable", "missing"):
        lines = [f"{g.label}: {g.problem}" for g in published.grades if g.status == status and g.needs_attention]
        print_list(f"{status.capitalize()}, with no grade", lines, "grades.csv")
    print_changes("Changed since the last run", published.changes)
    print_list("Warnings", published.warnings, "index.html")
    print(f"Open {out / 'index.html'}. The grades are in {out / 'grades.csv'}.")
    if published.uploads:
        print(f"For the platform: {' and '.join(str(out / name) for name in published.uploads)}")


def print_changes(title: str, changes: list[Change]) -> None:
    lines = [f"{label(c.name, c.id)}: {c.before or 'none'} to {c.after or 'none'} ({c.why})" for c in changes]
    print_list(title, lines, "changes.csv")


def print_list(title: str, lines: list[str], rest: str) -> None:
    if lines:
        print(f"{title}:")
        for line in lines[:LISTED]:
            print(f"  {plain(' '.join(line.split()), 300)}")
        if len(lines) > LISTED:
            print(f"  and {len(lines) - LISTED:,} more, in {rest}")
