"""Who is in the class: everyone in the download, and everyone in the gradebook."""

from dataclasses import dataclass

from ...console import plain
from .. import StaffError
from ..gradebook.canvas import Gradebook
from ..gradebook.sheet import Ids
from ..platforms import Download, Submission
from .store import slug


@dataclass
class Roster:
    students: dict[str, Submission]  # by key, in the order of their names
    ids: Ids
    gradebook_ids: dict[str, str]  # by our id, for those who are in the gradebook

    def key_of(self, text: str, flag: str) -> str:
        student = self.ids.find(text)
        if student is None or self.students[slug(student)].zip is None:
            raise StaffError(f"{flag}: no student with the id {text!r} handed in a zip")
        return slug(student)


def enrol(download: Download, gradebook: Gradebook | None) -> Roster:
    """Canvas's downloads join the gradebook on its ID, and the others on a login or SIS id. None joins on a name."""
    students = {each.id: each for each in download.submissions}
    joined: dict[str, str] = {}  # our ids, by the gradebook's
    aliases: list[tuple[str, str]] = []
    if gradebook:
        names, logins = gradebook.names(), list(gradebook.logins())
        if download.platform == "moodle":
            raise StaffError("Moodle's participant numbers are not in a Canvas gradebook: leave out --gradebook")
        columns = [Ids(names), Ids((), () if download.platform == "canvas" else logins)]
        for student, submission in students.items():
            fitting = {found for ids in columns if (found := ids.find(student))}
            if len(fitting) > 1:
                raise StaffError(f"in the gradebook, {student} is one student's ID and another's login: rename the zip")
            for found in fitting:
                if joined.setdefault(found, student) != student:
                    raise StaffError(f"{joined[found]} and {student} are one student in the gradebook: keep one's zip")
                submission.name = plain(names[found]) or submission.name
        if not joined:
            raise StaffError(
                f"no student in the download is in {gradebook.sheet.path}: is it another course's, "
                "or was the download made with anonymous grading on?"
            )
        for student in names.keys() - joined.keys():
            joined[student] = students.setdefault(plain(student), Submission(plain(student), plain(names[student]))).id
        aliases = [*joined.items(), *((login, joined[student]) for login, student in logins)]
    ordered = sorted(students.values(), key=lambda each: ((each.name or each.id).casefold(), each.id))
    by_key = {slug(each.id): each for each in ordered}
    return Roster(by_key, Ids(students, aliases), {ours: theirs for theirs, ours in joined.items()})
