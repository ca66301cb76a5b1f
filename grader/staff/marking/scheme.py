"""What the journal's values mean, and the marks that they add up to.

| Kind     | Owner      | Field                                    | Value                                    |
|----------|------------|------------------------------------------|------------------------------------------|
| mark     | a row      | a part, or another column of marks.csv   | value; from the app, also reason and zip |
| question | a part     | its number, or 0 for the whole part      | text, worth                              |
| item     | a question | an id                                    | text, points (None: all are lost), place |
| answer   | a row      | a question                               | items, extra, comment, zip               |
| cause    |            | its id                                   | part, comment, points, spared (rows)     |
| edit     | a row      |                                          | see EditedCopy                           |
| verdict  |            | a lead's name                            | verdict, note                            |
| team     |            |                                          | names, by, shares (who marks each)       |
| agreed   | a row      | a stamp                                  | see merging.py                           |
"""

import functools
import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter

from ...results import PartResult, rounded
from ..batch.cohort import Cohort
from ..batch.grades import tag
from ..batch.statistics import cause_of
from ..batch.store import Record
from ..gradebook.marks import EditedCopy, MarkedAnswer, Marks
from .journal import Journal

EDITED = TypeAdapter(EditedCopy)
Own = Mapping[str, Mapping[str, Any]]  # a row's values of the kind "mark"


@dataclass(frozen=True)
class Question:
    id: str
    part: str
    number: int  # 0 where the part is marked as a whole
    text: str
    worth: float
    items: Mapping[str, Mapping[str, Any]]  # by id, in their order
    title: str
    _marks: dict[tuple[Any, ...], MarkedAnswer | None] = field(default_factory=dict)

    def cost(self, item: str) -> float:
        points = self.items[item]["points"]
        return -self.worth if points is None else points

    def is_marked(self, answer: Mapping[str, Any] | None) -> bool:
        """It is once it has an item, or points of its own."""
        return answer is not None and (answer["extra"] is not None or not self.items.keys().isdisjoint(answer["items"]))

    def mark(self, answer: Mapping[str, Any] | None) -> MarkedAnswer | None:
        """An answer starts at full marks. Many are marked alike, so each such mark is worked out once."""
        if answer is None:
            return None
        if (key := (answer["extra"], answer["comment"], *answer["items"])) not in self._marks:
            self._marks[key] = self._add_up(answer) if self.is_marked(answer) else None
        return self._marks[key]

    def _add_up(self, answer: Mapping[str, Any]) -> MarkedAnswer:
        chosen = [each for each in answer["items"] if each in self.items]
        items = [(self.items[each]["text"], self.cost(each)) for each in chosen]
        points = self.worth + sum(cost for _, cost in items) + (answer["extra"] or 0)
        return MarkedAnswer(self.title, min(max(points, 0), self.worth), self.worth, items, answer["comment"])


@functools.cache
def cause_id(part: str, cause: str) -> str:
    """Comments and points are stored under this, so they no longer apply to a cause once it is reworded."""
    return hashlib.sha256(f"{part}\n{cause}".encode(errors="replace")).hexdigest()[:12]


def reason_for(column: str, mark: Mapping[str, Any]) -> str:
    """As the student reads it."""
    reason = mark.get("reason", "")
    return f"{column.partition('.')[2]}: {reason}" if reason and "." in column else reason


class Scheme:
    """Make a new one when a question or an item has changed."""

    def __init__(self, journal: Journal, cohort: Cohort) -> None:
        self._journal, self._cohort = journal, cohort
        self.questions = {each.id: each for part in cohort.rubric.manual for each in self._questions(part)}
        self._by_part = {part: [q for q in self.questions.values() if q.part == part] for part in cohort.rubric.manual}

    def _questions(self, part: str) -> Iterator[Question]:
        for number, question in self._journal.of("question", part).items():
            name, title = f"{part}.{number}", part if len(self._cohort.rubric.names) > 1 else part.partition(".")[2]
            items = dict(sorted(self._journal.of("item", name).items(), key=lambda item: item[1]["place"]))
            title += f", question {number}" * bool(int(number))
            yield Question(name, part, int(number), question["text"], question["worth"], items, title)

    def done(self, question: Question, rows: Iterable[str]) -> set[str]:
        """The rows where it is marked, or where its whole part or the total has been set by hand."""
        of, by_hand = self._journal.of, {question.part, "override"}
        marked = {row: question.is_marked(of("answer", row).get(question.id)) for row in rows}
        return {row for row in marked if marked[row] or not by_hand.isdisjoint(of("mark", row))}

    def marks(self, row: str, own: Own, record: Record | None) -> Marks:
        """`record` is that of the row's work, if it has one. Points that are set by hand win over all others."""
        marks, reasons = Marks(), []
        answers = self._journal.of("answer", row)
        if record:
            self._add_answers(marks, answers)
            reasons = self._add_regrading(marks, row, own, record)
        values = {column: mark["value"] for column, mark in own.items()}
        rubric = self._cohort.rubric
        marks.points |= {part: values[part] for part in values if part in rubric.automatic or part in rubric.manual}
        marks.adjustment += values.get("adjustment", 0)
        marks.override, marks.comment = values.get("override"), values.get("comment", "")
        reasons = [values.get("reason", ""), *(reason_for(*each) for each in own.items()), *reasons]
        marks.reason = "; ".join(dict.fromkeys(filter(None, reasons)))
        tags = {each["zip"] for each in (*own.values(), *answers.values()) if each.get("zip")}
        marks.zip = min(tags, key=lambda each: (record is not None and each == tag(record), each), default="")
        return marks

    def _add_answers(self, marks: Marks, answers: Mapping[str, Any]) -> None:
        for part, questions in self._by_part.items() if answers else ():
            marked = [answer for each in questions if (answer := each.mark(answers.get(each.id)))]
            marks.answers += marked
            if len(marked) == len(questions) and (worth := sum(each.worth for each in marked)):
                share = sum(each.points for each in marked) / worth
                marks.points[part] = rounded(share * self._cohort.rubric.manual[part])

    def _add_regrading(self, marks: Marks, row: str, own: Own, record: Record) -> list[str]:
        """An edited copy's better parts, and then the causes that are left in them. Returns the reasons."""
        stored, causes = self._journal.of("edit", row).get(""), self._journal.of("cause")
        if not (stored or causes):
            return []
        results = [record.graded[name].result for name in self._cohort.rubric.names if name in record.graded]
        parts = {f"{each.name}.{part.name}": part for each in results for part in each.parts}
        reasons = self._add_edit(marks, EDITED.validate_python(stored), own, record, parts) if stored else []
        for name in dict.fromkeys(each["part"] for each in causes.values()):
            if name not in parts or _has_error(part := parts[name]):
                continue
            found = dict.fromkeys(cause_id(name, cause) for check in part.checks if (cause := cause_of(check)))
            shared = [causes[each] for each in found if each in causes and row not in causes[each]["spared"]]
            marks.remarks += [each["comment"] for each in shared if not each["points"] or name in own]
            if name not in own and (moving := [each for each in shared if each["points"]]):
                points = part.score + sum(each["points"] for each in moving)
                marks.points[name] = rounded(min(max(points, 0), part.max_score))
                reasons += [f"{part.name}: {each['comment']}" for each in moving]
        return reasons

    def _add_edit(
        self, marks: Marks, edit: EditedCopy, own: Own, record: Record, parts: dict[str, PartResult]
    ) -> list[str]:
        if edit.sha256 != record.sha256:
            marks.notes.append("the edited copy was of an earlier upload, and no longer counts")
            return []
        if edit.graded_with != [self._cohort.versions, self._cohort.waived]:
            marks.notes.append("the checks have changed since the edited copy was graded: grade it again")
        gain = 0.0
        for name, part in ((f"{each.name}.{part.name}", part) for each in edit.results for part in each.parts):
            before = 0 if name not in parts or _has_error(parts[name]) else parts[name].score
            is_better = part.score > before or name not in parts or _has_error(parts[name])
            if is_better and name in self._cohort.rubric.automatic and name not in own:
                marks.points[name], parts[name], gain = part.score, part, gain + part.score - before
        marks.adjustment, marks.edited = -rounded(min(edit.deduction, gain)), edit
        return [edit.reason]


def _has_error(part: PartResult) -> bool:
    return any(check.status == "error" for check in part.checks)
