"""A grades folder as `batch` leaves it, made from generated results. No code is run."""

import hashlib
import io
import tempfile
from datetime import datetime, timezone
from pathlib import Path

from PIL import Image, ImageDraw

from grader.course import Schedule
from grader.results import AssignmentResult, CheckResult, PartResult
from grader.staff.batch.cohort import Cohort, Rubric, Student, Work, label
from grader.staff.batch.memory import keep_cohort
from grader.staff.batch.packing import zip_of
from grader.staff.batch.publishing import publish
from grader.staff.batch.store import Graded, Record, open_store
from grader.staff.gradebook.late import Lateness
from grader.staff.marking.journal import Journal, Place
from grader.staff.platforms import read_gradebook
from grader.staff.review.questions import FIRST_ITEMS
from grader.staff.similarity.traits import Starter, traits_of
from tests.review.solutions import STARTER, copied_search, solution

PARTS = {"log_likelihood": 10, "sample_random": 10, "beam_search": 20, "tcn": 20, "training": 40}
VERSIONS = {"grader": "g", "rubric": "r", "data": "d"}
QUESTIONS = ["Which learning rate is best, and why?", "What does averaging the log-likelihood change?"]
UNFINISHED = "Unfinished prefixes are among the results."
# What goes wrong, by a student's number in each dozen: the part, the points lost, the line's text, and the words.
SLIPS = {
    1: (
        "beam_search",
        8,
        "done.sort|done = ",
        "It returned 'the ', which has no period and is not at max_length",
        UNFINISHED,
    ),
    2: ("sample_random", 2, "choice = ", "'e' came 31 times in 1,000, and not about 120", "The samples are too even."),
}
SLIPS[5] = SLIPS[9] = SLIPS[1]
IMPORT_ERROR, NO_WEIGHTS, LATE, UNUSABLE, MISSING, COPIER = 3, 4, 5, 6, 7, 10  # the copier has the search of number 8


def picture(kind):
    image = Image.new("RGB", (480, 240), "white")
    ImageDraw.Draw(image).line([(x, 220 - 6000 / (x + 20)) for x in range(10, 470)], "steelblue", 3)
    image.save(buffer := io.BytesIO(), kind)
    return buffer.getvalue()


PLOT, PDF = picture("PNG"), picture("PDF")


def answers(student):
    first = f"About **0.003**, says {student}. Above it the loss jumps.\n\n![the loss](attached/curves.png)"
    blocks = [
        f"**{n}.** {text}\n\n{answer}"
        for n, (text, answer) in enumerate(zip(QUESTIONS, [first, "See report.pdf."], strict=True), 1)
    ]
    return "# Written answers\n\n## language\n\n" + "\n\n".join(blocks) + "\n\n## Sources and help\n\nNone.\n"


def result(kind, code):
    def place(texts):
        lines = reversed(list(enumerate(code.split("\n"), 1)))
        return f"homework/language.py:{next(n for n, line in lines if any(t in line for t in texts.split('|')))}"

    parts = []
    for name, most in PARTS.items():
        checks = [
            CheckResult(f"check_{n}", f"Property {n + 1} of {name} holds", "passed", 1, most / 8) for n in range(8)
        ]
        part, lost, text, message, hint = SLIPS.get(kind, ("", 0, "", "", ""))
        failure = {"message": message, "hint": hint, "where": place(text), "problem": name} if name == part else None
        if kind == IMPORT_ERROR:
            failure, lost = {"message": "ModuleNotFoundError: colab", "cause": "import", "problem": "1"}, most
            failure["where"] = place("import math")
        if kind == NO_WEIGHTS and name == "training":
            failure, lost = {"message": "there are no weights at tcn.th", "cause": "no weights", "problem": "1"}, most
        if failure:
            checks[0] = CheckResult("check_0", checks[0].title, "failed", 0, lost, **failure)
            for check in checks[1:]:
                check.points = (most - lost) / 7
        parts.append(PartResult(name, checks, {"nll": 1.2 + kind / 200} if name == "training" and not failure else {}))
    return AssignmentResult("language", "A character-level language model", parts)


def make_class(folder, count=12, names=(), files=None, groups=None):
    """Students s001 and so on, with a Canvas gradebook that is out of 110. `files` are more, by a student's number."""
    rubric = Rubric(["language"], {f"language.{name}": most for name, most in PARTS.items()}, {"language.answers": 10})
    rubric.metrics["language.training"] = {"nll": False}
    cohort = Cohort(rubric, [], {}, "canvas", Schedule(per_day=0.1), datetime(2027, 2, 1, tzinfo=timezone.utc))
    cohort.versions = {"language": VERSIONS}
    with open_store(folder) as store, tempfile.TemporaryDirectory() as scratch:
        for number in range(1, count + 1):
            key, kind, group = f"s{number:03}", number % 12, (groups or {}).get(number, "")
            student = Student(key, dict(enumerate(names, 1)).get(number, ""), key, group=group, listed=key, person=key)
            student.lateness = Lateness(2 * (kind == LATE))
            cohort.students.append(student)
            if kind != MISSING:
                student.work, student.reply = group or key, f"{key}.zip"
            if student.work and student.work not in cohort.works:
                row = f"group {group}" if group else key
                cohort.works[student.work] = Work(student.work, row, label(student.name, row), f"{key}.zip")
                _hand_in(store, student.work, number, (files or {}).get(number, {}), Path(scratch))
        rows = ["Student,ID,SIS User ID,SIS Login ID,Section,Homework (12)", "    Points Possible,,,,,110"]
        rows += [f"{each.id},{each.id},,{each.id},A," for each in cohort.students]
        (export := Path(scratch, "export.csv")).write_text("\n".join(rows), encoding="utf-8")
        cohort.gradebook = read_gradebook(export)
        keep_cohort(store, cohort)
        publish(store)
    return folder


def _hand_in(store, key, number, more, scratch):
    kind, code = number % 12, solution(number, copied_search(number - 2) if number % 12 == COPIER else None)
    files = {"language.py": code, "utils.py": "vocab = 'abc .'\n", "answers.md": answers(key)}
    files |= {"attached/curves.png": PLOT, "report.pdf": PDF} | more
    upload = (
        b"not a zip" if kind == UNUSABLE else zip_of({f"homework/{name}": each for name, each in files.items()}).read()
    )
    store.keep_submission(key, f"{key}.zip", upload)
    record = Record(hashlib.sha256(upload).hexdigest(), unusable=f"{key}.zip is not a zip" * (kind == UNUSABLE))
    if not record.unusable:
        record.graded["language"] = Graded(result(kind, code), VERSIONS, "2", [], [], True)
        (scratch / "language.py").write_text(files["language.py"], encoding="utf-8")
        store.keep_traits(key, traits_of({"language.py": scratch / "language.py"}, Starter({"language.py": STARTER})))
    store.keep_record(key, record)


def set_questions(folder, texts=QUESTIONS):
    """The language sheet has none of its own."""
    values = {}
    for number, text in enumerate(texts, 1):
        values[Place("question", "language.answers", str(number))] = {"text": text, "worth": 10 / len(texts)}
        values |= {Place("item", f"language.answers.{number}", key): item for key, item in FIRST_ITEMS.items()}
    journal = Journal(folder)
    journal.create()
    journal.save("", "", "", values)
    return folder
