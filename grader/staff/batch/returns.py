"""What goes back to the platform: the import file, and the zip of feedback."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...files import write_whole
from ..platforms import PLATFORMS
from ..platforms.interface import PAGE
from . import outputs
from .cohort import Student
from .grades import Grade
from .ledger import Ledger


def write_returns(ledger: Ledger, grades: Sequence[Grade]) -> tuple[list[str], list[str]]:
    """The names of the files that it wrote, and warnings.

    A file that this run does not make is removed, so that old grades are never uploaded by mistake.
    """
    out, cohort, gradebook = ledger.store.folder, ledger.cohort, ledger.cohort.gradebook
    for platform in PLATFORMS:
        (out / f"{platform}-import.csv").unlink(missing_ok=True)
        (out / f"{platform}-feedback.zip").unlink(missing_ok=True)
    written, warnings, enclosed = [], [], {}
    pairs = list(zip(cohort.students, grades, strict=True))
    if gradebook:
        out_of, name = cohort.rubric.out_of, f"{gradebook.platform}-import.csv"
        shares = {student.listed: share for student, grade in pairs if (share := grade.share(out_of)) is not None}
        contents, uneven = gradebook.filled_in({each: shares[each] * (gradebook.points or out_of) for each in shares})
        write_whole(out / name, contents)
        written.append(name)
        if gradebook.goes_with_feedback and gradebook.platform == cohort.platform:
            enclosed = {gradebook.goes_with_feedback: contents}
        if count := sum(not student.listed for student in cohort.students):
            warnings.append(f"Students who are not in the gradebook, and so not in {name}: {count}.")
        if gradebook.points is None:
            warnings.append(f"{name} is out of {out_of:g}. If the platform's maximum is another, give --out-of.")
        warnings += [
            f"{name} takes one grade for the group {group}, whose members' differ: enter theirs from grades.csv."
            for group in uneven
        ]
    if replies := [student.reply for student in cohort.students if student.reply]:
        name, partial = f"{cohort.platform}-feedback.zip", out / ".feedback.partial"
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
            for reply, page in _pages(ledger, pairs):
                archive.writestr(reply, _zipped(page) if reply.lower().endswith(".zip") else page)
            for file, contents in enclosed.items():
                archive.writestr(f"{replies[0].partition('/')[0]}/{file}", contents)
        partial.replace(out / name)
        written.append(name)
    elif cohort.platform == "sakai":
        warnings.append("There is no feedback zip, since the download has no folders for feedback attachments.")
    return written, warnings


def _pages(ledger: Ledger, pairs: list[tuple[Student, Grade]]) -> Iterator[tuple[str, bytes]]:
    """Where partners all get one file, it never shows what is one member's own."""
    readers: dict[str, list[Student]] = defaultdict(list)
    for student, _ in pairs:
        readers[student.reply].append(student)
    ready = {student.reply for student, grade in pairs if student.work and grade.status in ("graded", "unusable")}
    for reply, students in readers.items():
        if reply and reply in ready:
            own = ledger.store.folder / "feedback" / f"{students[0].key}.html"
            yield reply, own.read_bytes() if len(students) == 1 else _group_page(ledger, students)


def _group_page(ledger: Ledger, members: list[Student]) -> bytes:
    cohort, first = ledger.cohort, ledger.standing(members[0])
    marks = ledger.marks_of(cohort.works[members[0].work].id)
    grades = [ledger.standing(each).grade for each in members]
    is_alike = len({(each.total, each.late, each.slip_days) for each in grades}) == 1
    if is_alike and all(ledger.marks_of(each.id).is_blank for each in members):
        grade = replace(first.grade, name=first.grade.group, slip_days_left=None)
        return outputs.feedback(cohort, grade, first.record, first.report, marks)
    grade = replace(first.grade, name=first.grade.group, parts=marks.points, adjustment=marks.adjustment)
    return outputs.feedback(cohort, grade, first.record, first.report, marks, for_group=True)


def _zipped(page: bytes) -> bytes:
    """Canvas shows feedback under the name of the upload that it answers."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(PAGE, page)
    return buffer.getvalue()
