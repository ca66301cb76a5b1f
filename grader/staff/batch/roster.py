"""Who is in the class, who works with whom, and whose each submission is."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from ...console import plain
from .. import StaffError
from ..gradebook.export import Entry, Gradebook
from ..gradebook.sheet import ID, Ids, letters, narrow, read_sheet
from ..platforms import Download, Submission
from .cohort import Student
from .store import slug

GROUP = ("group", "group name", "team", "team name", "group code", "group title")
LOGINS = ("username", "orgdefinedid", "login", "sis login id", "sis user id", "email", "email address", "student id")


@dataclass(frozen=True)
class Pair:
    """A row of the groups or of the roster: an id, and what it is paired with."""

    id: str
    other: str
    place: str  # the file and the line


def read_pairs(path: Path | None, titles: tuple[str, ...]) -> list[Pair]:
    """The rows with something under one of `titles`."""
    if path is None:
        return []
    keys = [title for title in ID if title not in titles]
    sheet = read_sheet(path, keys, titles)
    key, pairs = sheet.column(*keys), []
    for row in sheet.rows:
        student, others = sheet.identifier(row, key), sheet.filled(row, *titles)
        if others and not student:
            raise sheet.problem(row, f"{others[0]!r} has no id beside it")
        pairs += [Pair(student, other, f"{path}, line {row.line}") for other in others[:1]]
    return pairs


@dataclass
class Roster:
    students: dict[str, Student] = field(default_factory=dict)  # by id
    own: dict[str, Submission] = field(default_factory=dict)  # by the student's id
    shared: dict[str, Submission] = field(default_factory=dict)  # by the group's name
    warnings: list[str] = field(default_factory=list)

    def add(self, student: str, name: str) -> Student:
        return self.students.setdefault(student := plain(student), Student(student, plain(name), slug(student)))

    def ids(self) -> Ids:
        return Ids(self.students, [(alias, each.id) for each in self.students.values() for alias in each.aliases])


def enrol(download: Download, gradebook: Gradebook | None, groups: list[Pair], logins: list[Pair]) -> Roster:
    """Everyone in the download, the gradebook and the groups. `logins` pair the download's ids with the gradebook's."""
    roster = Roster()
    entries = list(gradebook.entries.values()) if gradebook else []
    spellings: dict[str, str] = {}  # the first spelling of a group's name stands for the others
    for name in filter(None, [*(entry.group for entry in entries), *(pair.other for pair in groups)]):
        spellings.setdefault(_key(name), name)
    names = Names(list(spellings.values()))
    numbered = gradebook.groups if gradebook else {}
    for submission in download.submissions:
        if group := names.find(numbered.get(submission.id, "")) or _group_of(submission, download, names, groups):
            _file_under(roster.shared, group, submission)
            continue
        student = roster.add(submission.id, submission.name)
        if student.id in roster.own and not download.platform.ids_last:
            raise StaffError(
                f"{student.name} and {submission.name} have the same number, {student.id}, so one of them is a group: "
                "give the grading worksheet with --gradebook, or the groups with --groups"
            )
        _file_under(roster.own, student.id, submission)
        student.person = student.id if download.platform.ids_last and submission.name != "anon" else ""
        student.aliases += filter(None, {claim.login for claim in submission.claims})
        student.group = next((claim.group for claim in submission.claims if claim.group), "")
    downloaded = roster.ids()
    for pair in logins:
        if found := downloaded.find(pair.id):
            roster.students[found].aliases.insert(0, pair.other)
            roster.students[found].person = pair.other
    if gradebook:
        _join(roster, download, gradebook)
    _form_groups(roster, groups, spellings, gradebook)
    return roster


def _key(group: str) -> str:
    """Team 1 and team_1 are one group, but C++ and C# are two."""
    return " ".join(narrow(group).replace("_", " ").casefold().split())


class Names:
    """Finds a group by its name, though a platform may have dropped its spaces or accents."""

    def __init__(self, names: list[str]) -> None:
        self._exact = {_key(name): name for name in names}
        self._loose: dict[str, list[str]] = defaultdict(list)
        for name in names:
            self._loose[letters(name)].append(name)

    def find(self, text: str) -> str | None:
        if not text or _key(text) in self._exact:
            return self._exact.get(_key(text))
        if len(fitting := self._loose.get(letters(text), [])) > 1:
            raise StaffError(f"in the download, {text} may be the group {fitting[0]} or {fitting[1]}: rename one")
        return fitting[0] if fitting and letters(text) else None


def _group_of(submission: Submission, download: Download, names: Names, groups: list[Pair]) -> str | None:
    """The group that a submission is named after. Canvas names one of its members too, who then stands for it."""
    if download.platform.name == "canvas":
        return None
    if group := names.find(submission.name):
        return group
    if any(claim.is_group for claim in submission.claims):
        return submission.name
    if download.platform.ids_are_logins and (group := names.find(submission.id)):
        if clash := next((p for p in groups if p.id == submission.id and names.find(p.other) != group), None):
            raise StaffError(f"{clash.place}: {submission.id} is both a student's id and a group's name: rename one")
        return group
    return None


def _file_under(submissions: dict[str, Submission], key: str, submission: Submission) -> None:
    if submissions.setdefault(key, submission) is not submission:
        submissions[key].claims += submission.claims


def _join(roster: Roster, download: Download, gradebook: Gradebook) -> None:
    entries, is_its_own = gradebook.entries, gradebook.platform == download.platform.name
    by_id = Ids(entries)
    by_login = Ids((), [(login, entry.id) for entry in entries.values() for login in entry.logins])
    has_its_ids = is_its_own and gradebook.platform != "brightspace"
    joined: dict[str, Student] = {}  # by the gradebook's id
    for student in roster.students.values():
        fitting = {found for alias in student.aliases[:1] if (found := by_login.find(alias) or by_id.find(alias))}
        if not fitting and (has_its_ids or download.platform.ids_are_logins):
            tables = [by_id, by_login] if download.platform.ids_are_logins else [by_id]
            fitting = {found for table in tables if (found := table.find(student.id))}
        if len(fitting) > 1:
            raise StaffError(f"in the gradebook, {student.id} is one student's ID and another's login: rename the zip")
        for found in fitting:
            if joined.setdefault(found, student) is not student:
                raise StaffError(
                    f"{joined[found].id} and {student.id} are one student in the gradebook: keep one's zip"
                )
    if download.platform.name == "brightspace":
        _join_on_names(roster, gradebook, joined)
    if not joined and (roster.students and not roster.shared):
        raise StaffError(
            f"no student in the download is in {gradebook.path}: is it another course's or assignment's, or was the "
            "download made with anonymous grading on? If the two use different ids, pair them with --roster"
        )
    if gradebook.platform == "moodle" and is_its_own and any(entry.group for entry in entries.values()):
        _refuse_groups_taken_for_students(roster, gradebook, joined)
    for entry in entries.values():
        if entry.id not in joined and plain(entry.id) in roster.students:
            raise StaffError(
                f"{entry.id} is one student in {gradebook.path}, and another in the download: use --roster"
            )
        _list(joined.get(entry.id) or roster.add(entry.id, entry.name), entry)


def _list(student: Student, entry: Entry) -> None:
    student.name, student.listed = plain(entry.name) or student.name, entry.id
    student.person = entry.person or (student.person if student.person != student.id else "")
    student.excused, student.group = entry.excused, entry.group or student.group
    student.aliases += [entry.id, *filter(None, entry.logins)]


def _join_on_names(roster: Roster, gradebook: Gradebook, joined: dict[str, Student]) -> None:
    """Brightspace's numbers are in no export. A name will do only if it is one student's, on both sides."""
    named: dict[str, list[str]] = defaultdict(list)
    for entry in gradebook.entries.values():
        named[letters(entry.name)] += [entry.id] * (entry.id not in joined)
    settled = {student.id for student in joined.values()}
    unknown = [each for each in roster.students.values() if each.id not in settled and each.person == each.id]
    for student in unknown:
        fitting = named[letters(student.name)] if letters(student.name) else []
        if len(fitting) != 1 or joined.setdefault(fitting[0], student) is not student:
            raise StaffError(
                f"{gradebook.path} has {'more than one student' if fitting else 'nobody'} called {student.name}, who "
                f"is {student.id} in the download: give --roster a file with the columns id and username, "
                "or --groups if this is a group"
            )
    if unknown:
        roster.warnings.append(f"Found in the gradebook by their names, since no --roster lists them: {len(unknown)}.")


def _refuse_groups_taken_for_students(roster: Roster, gradebook: Gradebook, joined: dict[str, Student]) -> None:
    """In Moodle, a group's number can equal some student's."""
    listed = {student.id: gradebook.entries[entry].name for entry, student in joined.items()}
    for student in roster.students.values():
        if student.id not in listed or not letters(student.name).endswith(letters(listed[student.id])):
            raise StaffError(
                f"{student.name} ({student.id}) in the download is neither a group nor that student in "
                f"{gradebook.path}: download both again, or give the groups with --groups"
            )


def _form_groups(roster: Roster, groups: list[Pair], spellings: dict[str, str], gradebook: Gradebook | None) -> None:
    ids, placed = roster.ids(), dict[str, str]()
    for student in roster.students.values():
        student.group = spellings.get(_key(student.group), student.group)
    for pair in groups:
        found, group = ids.find(pair.id), spellings[_key(pair.other)]
        if found is None and gradebook:
            raise StaffError(f"{pair.place}: nobody in {gradebook.path} has the id {pair.id!r}: fix or delete the row")
        student = roster.students[found] if found else roster.add(pair.id, "")
        if placed.setdefault(student.id, group) != group:
            raise StaffError(f"{pair.place}: {pair.id} is in the group {placed[student.id]} too: keep one row")
        student.group, student.person = group, student.person if found else student.id
    formed = {student.group for student in roster.students.values()}
    for group in [name for name in roster.shared if name not in formed]:
        _find_the_one_member(roster, group, gradebook)


def _find_the_one_member(roster: Roster, group: str, gradebook: Gradebook | None) -> None:
    """Moodle puts the work of all who are in no group into one folder."""
    entries = gradebook.entries if gradebook else {}
    others = [each for each in roster.students.values() if not each.group and each.id not in roster.own]
    fitting = [each for each in others if each.listed and entries[each.listed].submitted]
    if len(fitting) != 1:
        raise StaffError(f"the download has work from {group}, but not its members: name them with --groups")
    roster.own[fitting[0].id] = roster.shared.pop(group)
