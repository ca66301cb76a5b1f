"""Slip days last across assignments. They are counted afresh each time, from the grades folders beside this one."""

from collections import Counter
from datetime import timedelta
from pathlib import Path

from .. import StaffError
from ..gradebook.late import cost
from .cohort import Cohort
from .memory import is_grades_folder, recall_cohort
from .store import Store

TERM = timedelta(days=270)  # a folder that was due further away than this is another year's


def others_in_term(folder: Path, cohort: Cohort) -> dict[Path, Cohort]:
    """The other assignments' folders that share this one's slip days, in the order in which they were due."""
    if not (cohort.schedule.slip_days and cohort.due):
        return {}
    folder = folder.resolve()
    beside = [each for each in folder.parent.iterdir() if each != folder and _can_read(each)]
    found = [(each, recall_cohort(Store(each))) for each in beside]
    found = [
        (path, each)
        for path, each in found
        if each.schedule.slip_days and each.due and abs(each.due - cohort.due) < TERM
    ]
    found = [(path, each) for path, each in found if set(each.rubric.names).isdisjoint(cohort.rubric.names)]
    return dict(sorted(found, key=lambda pair: order(pair[1])))


def order(cohort: Cohort) -> tuple[float, list[str]]:
    return cohort.due.timestamp() if cohort.due else 0, cohort.rubric.names


def slip_days_left(folder: Path, cohort: Cohort) -> dict[str, int]:
    """By student, before this assignment."""
    earlier = {path: each for path, each in others_in_term(folder, cohort).items() if order(each) < order(cohort)}
    places: dict[str, Path] = {}
    used: Counter[str] = Counter()
    for path, each in [*earlier.items(), (folder, cohort)] if cohort.schedule.slip_days and cohort.due else ():
        refuse_strangers(path, each, cohort, "slip days", only_late=True)
        for name in each.rubric.names:
            if places.setdefault(name, path) != path:
                raise StaffError(
                    f"slip days can't be counted, since {places[name]} and {path} both hold {name}: move one"
                )
        for student in each.students if each is not cohort else ():
            left = cohort.schedule.slip_days - used[student.person.casefold()]
            used[student.person.casefold()] += 0 if student.excused else cost(student.lateness, each.schedule, left)[0]
    if missing := [name for name in cohort.due_before if name not in places]:
        raise StaffError(
            f"slip days can't be counted, since {missing[0]} was due earlier and has no grades beside {folder}: "
            f"grade it first, into {folder.with_name(missing[0])}"
        )
    return {each.id: cohort.schedule.slip_days - used[each.person.casefold()] for each in cohort.students}


def refuse_strangers(path: Path, cohort: Cohort, other: Cohort, purpose: str, only_late: bool = False) -> None:
    """Students are followed from one assignment to the next by an id that lasts, never by a name."""
    for student in cohort.students:
        if not student.person and (student.lateness.days or not only_late):
            raise StaffError(
                f"for {purpose}, {student.name or student.id} in {path} needs an id that lasts for the term: "
                "grade with a --gradebook that has names and email addresses, or with --roster"
            )
    if {each.person.casefold() for each in cohort.students}.isdisjoint(
        each.person.casefold() for each in other.students
    ):
        raise StaffError(
            f"for {purpose}, {path} must know students by the same ids as {other.rubric.names[0]} does: "
            "grade both with the platform's --gradebook"
        )


def _can_read(folder: Path) -> bool:
    try:
        return is_grades_folder(folder) and (Store(folder).cache / "class.json").exists()
    except PermissionError:  # somebody else's
        return False
