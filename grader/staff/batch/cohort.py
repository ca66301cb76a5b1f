"""The class as the grades folder remembers it: all that grades are made from, but for the records and the marks."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path

from ...checking import Assignment
from ...course import Course, Schedule
from ...results import rounded
from ..gradebook.export import Gradebook
from ..gradebook.late import Lateness
from ..gradebook.sheet import Ids


@dataclass(frozen=True)
class Rubric:
    """What the class is graded on. Parts are named assignment.part, and come with their points."""

    names: list[str]  # of the assignments
    automatic: dict[str, float]
    manual: dict[str, float]
    metrics: dict[str, dict[str, bool]] = field(default_factory=dict)  # by part: whether each is better when higher

    @classmethod
    def of(cls, graded: list[Assignment], course: Course) -> "Rubric":
        parts = {f"{each.name}.{part.name}": part for each in graded for part in each.parts}
        return cls(
            [each.name for each in graded],
            {name: part.points for name, part in parts.items()},
            {f"{each.name}.{name}": most for each in graded for name, most in course.of(each.name).manual.items()},
            {name: {key: ramp.full > ramp.zero for key, ramp in part.targets.items()} for name, part in parts.items()},
        )

    @property
    def out_of(self) -> float:
        return rounded(sum(self.automatic.values()) + sum(self.manual.values()))


@dataclass
class Work:
    """What one student or one group handed in. It is graded once."""

    key: str  # names its record, and its folders under answers/, files/ and submissions/
    id: str  # of its row in marks.csv: the student's, or "group NAME"
    label: str
    file: str = ""  # the name in the download of what counts; empty if nothing can be graded
    others: list[str] = field(default_factory=list)  # the names of the files that are not graded
    attached: list[str] = field(default_factory=list)  # their copies, in the grades folder
    notes: list[str] = field(default_factory=list)  # for staff


@dataclass
class Student:
    id: str
    name: str
    key: str  # names the student's page and result
    work: str = ""  # its key, if the student or the group handed something in
    group: str = ""
    aliases: list[str] = field(default_factory=list)  # other ids that the instructor may use
    person: str = ""  # an id that is the same in every assignment, if there is one
    listed: str = ""  # the id in the gradebook
    excused: bool = False
    lateness: Lateness = field(default_factory=Lateness)
    reply: str = ""  # where the feedback goes, in the zip for the platform. A group may have one place for all


@dataclass
class Cohort:
    rubric: Rubric
    students: list[Student]  # in the order of their names
    works: dict[str, Work]  # by key
    platform: str  # of the download
    schedule: Schedule = field(default_factory=Schedule)  # the course's, with the command line's changes
    due: datetime | None = None
    due_before: list[str] = field(default_factory=list)  # the assignments that may have used up slip days
    gradebook: Gradebook | None = None
    versions: dict[str, dict[str, str]] = field(default_factory=dict)  # by assignment
    handouts: dict[str, list[str]] = field(default_factory=dict)  # by assignment: the versions, oldest first
    waived: list[str] = field(default_factory=list)
    with_validation: bool = False
    earlier: dict[str, str] = field(default_factory=dict)  # an earlier term's labels, by key in the store
    unassigned: list[str] = field(default_factory=list)  # files
    former: list[str] = field(default_factory=list)  # every id that has had a row in marks.csv
    not_assigned: list[str] = field(default_factory=list)  # the persons in the gradebook who were not given this
    warnings: list[str] = field(default_factory=list)
    read_from: dict[str, tuple[Path, str]] = field(default_factory=dict)  # files that may change, and their versions
    is_graded: bool = True  # or else the run was stopped, and the records may be older than this

    @cached_property
    def ids(self) -> Ids:
        """Of the rows of marks.csv: the students' and the groups'."""
        rows = [each.id for each in self.students] + [each.id for each in self.works.values()]
        return Ids(rows, [(alias, each.id) for each in self.students for alias in each.aliases])


def label(name: str, student: str) -> str:
    return f"{name} ({student})" if name else student
