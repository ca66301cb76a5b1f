"""The written questions: which there are, each student's answer to one, and the key's."""

import re
from pathlib import Path

from seqlab.data import read_text

from ... import assignments
from ...course import AssignmentSettings
from ...results import rounded
from ..answer_key import KEYS
from ..assignment_setup import load_setup
from ..batch.cohort import Rubric
from ..handout.pages import HandoutAssignment
from ..marking.journal import Journal, Place
from ..marking.scheme import Question
from ..places import COURSE
from ..places import KEYS as COURSE_KEYS

WRITTEN = re.compile("answer|question|writ|report", re.I)  # in the name of the part that the sheet's questions are for
FIRST_ITEMS = {"full": {"text": "Correct", "points": 0, "place": 0}}
FIRST_ITEMS |= {"none": {"text": "No answer", "points": None, "place": 1}}
PLACEHOLDER = re.compile(r"^\*Your answer\*$", re.M)
FENCE = re.compile(r"^ {0,3}(```|~~~).*?^ {0,3}\1", re.M | re.S)
# How a question may begin: the handout's way first, and a plain list last, since an answer may hold one.
NUMBERINGS = [
    re.compile(pattern, re.M | re.I)
    for pattern in (
        r"^\*\*(\d{1,3})[.):]\*\*",
        r"^#{1,6} {0,4}(?:question|answer|q)? {0,4}(\d{1,3})\b[.):]?",
        r"^\*{0,2}(?:question|answer|q) *(\d{1,3})\b[.):]?\*{0,2}",
        r"^(\d{1,3})[.)] ",
    )
]


def set_out(journal: Journal, rubric: Rubric) -> None:
    """Give each part that a person marks its questions, once, so that a later change to a sheet moves no marks."""
    with journal.writing():
        values: dict[Place, object] = {}
        for name in rubric.names:
            parts = [part for part in rubric.manual if part.partition(".")[0] == name]
            written = next((part for part in parts if WRITTEN.search(part.partition(".")[2])), None)
            for part in (each for each in parts if not journal.of("question", each)):
                texts = dict(enumerate(of_sheet(name) if part == written else [], 1)) or {0: ""}
                for number, text in texts.items():
                    worth = rounded(rubric.manual[part] / len(texts)) or 1
                    values[Place("question", part, str(number))] = {"text": " ".join(text.split()), "worth": worth}
                    values |= {Place("item", f"{part}.{number}", key): item for key, item in FIRST_ITEMS.items()}
        journal.save("", "", "", values)


def of_sheet(name: str) -> list[str]:
    return HandoutAssignment(assignments.load(name), load_setup(name), AssignmentSettings(), Path(), {}).questions


def answer_in(text: str, question: Question) -> str | None:
    """What stands under the question's number, without the question itself. None if the number is not there."""
    masked = FENCE.sub(lambda code: " " * len(code[0]), text)
    name, others = question.part.partition(".")[0], "|".join(assignments.available())
    start = heading.end() if (heading := re.search(rf"^## {name} *$", masked, re.M | re.I)) else 0
    after = re.compile(rf"^## ({others}|Sources and help) *$", re.M | re.I).search(masked, start)
    stop = after.start() if after else len(text)
    marks = next((found for each in NUMBERINGS if (found := list(each.finditer(masked, start, stop)))), [])
    own = next((mark for mark in marks if int(mark[1]) == question.number), None)
    if not own:
        return None
    stop = next((mark.start() for mark in marks if mark.start() > own.start() and int(mark[1]) > int(own[1])), stop)
    asked = r"\s*" + r"\s+".join(map(re.escape, question.text.split()))
    return PLACEHOLDER.sub("", re.sub(rf"\A{asked}", "", text[own.end() : stop])).strip()


def key_for(question: Question, grades: Path) -> str:
    """The key's section for the question: the one for the course's own data, if there is one."""
    name = question.part.partition(".")[0]
    folders = COURSE / COURSE_KEYS, grades.parent.parent / COURSE / COURSE_KEYS, KEYS
    page = next((path for folder in folders if (path := folder / f"{name}.md").is_file()), None)
    for section in re.split("^## ", read_text(page), flags=re.M)[1:] if page else ():
        numbers = [int(each) for each in re.findall(r"\d+", section.partition(".")[0])]
        if numbers and numbers[0] <= question.number <= numbers[-1]:
            own = re.search(rf"^\*\*Answer {question.number}\.\*\*.*?(?=^\*\*Answer|\Z)", section, re.M | re.S)
            rest = re.split(r"^\*\*Answer", section, flags=re.M)[0] if own else section
            return f"{own[0] if own else ''}\n\n### {rest}"
    return ""
