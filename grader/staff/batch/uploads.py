"""Which of the files that a student or a group handed in count, and when they came."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timezone

from ...console import plain
from ...submission.layout import belongs
from .. import StaffError
from ..gradebook.export import Gradebook
from ..gradebook.late import Deadlines
from ..platforms import PLATFORMS, Claim, File, Submission
from ..platforms.files import NOTEBOOK
from .cohort import Student, Work, label
from .roster import Roster
from .store import slug

NEVER = datetime.min.replace(tzinfo=timezone.utc)
DOCUMENTS = (".pdf", ".docx", ".doc", ".odt", ".pptx", ".html", ".rar", ".7z", NOTEBOOK)  # attached, and not graded


@dataclass(eq=False)
class Upload:
    """What counts: a bundle, loose files, or loose files that came later and are laid over a bundle."""

    bundle: File | None = None
    loose: dict[str, File] = field(default_factory=dict)  # by the student's names for them, oldest first
    earlier: list[File] = field(default_factory=list)  # work that does not count
    others: list[File] = field(default_factory=list)
    last: Claim | None = None  # the latest file that counts, or else the latest of all
    time: datetime | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def files(self) -> list[File]:
        return [*filter(None, [self.bundle]), *self.loose.values()]


def choose(claims: list[Claim], place: Callable[[datetime], datetime] = lambda time: time) -> Upload:
    """The latest work counts. `place` gives a time its zone."""

    def age(claim: Claim) -> tuple[object, ...]:
        """In one attempt a zip wins. Then come the platform's order, the file's date, and a.zip before a-1.zip."""
        numbers = [int(number) for number in re.findall(r"[0-9]{1,18}", claim.file.basename)]
        return when(claim), claim.file.is_zip, claim.serial, claim.file.modified, numbers, claim.file.name

    def when(claim: Claim) -> datetime:
        return place(claim.time).astimezone(timezone.utc) if claim.time else NEVER

    claims = sorted(claims, key=age)
    code = [claim for claim in claims if claim.upload.endswith(".py")]
    bundles = [claim for claim in claims if claim.file.is_bundle and not (code and "/" in claim.upload)]
    notebooks = [] if code else [claim for claim in claims if claim.upload.lower().endswith(NOTEBOOK)]
    base = next(reversed(bundles or notebooks), None)
    loose = [c for c in claims if belongs(tuple(c.upload.split("/"))) and not c.upload.lower().endswith(DOCUMENTS)]
    if bundles:
        loose = [claim for claim in loose if when(claim) > when(bundles[-1])]
    if not any(claim.upload.endswith((".py", ".th") if base else ".py") for claim in loose):
        loose = []  # pictures and notes alone change no work
    counted = {claim.upload: claim for claim in loose if not claim.file.is_bundle}
    last = max([*filter(None, [base]), *counted.values()] or claims, key=age, default=None)
    upload = Upload(base.file if base else None, {name: claim.file for name, claim in counted.items()}, last=last)
    upload.time = when(last) if last and last.time else None
    rest = [claim.file for claim in claims if claim is not base and counted.get(claim.upload) is not claim]
    upload.earlier = [file for file in rest if file.is_bundle]
    upload.others = [file for file in rest if not file.is_bundle]
    if upload.loose:
        upload.notes.append(f"loose files: {len(upload.loose)}" + (", added to the earlier upload" if base else ""))
    return upload


class Handing:
    """Gives each student their work, their lateness, and the place of their feedback."""

    def __init__(self, roster: Roster, deadlines: Deadlines, gradebook: Gradebook | None, platform: str) -> None:
        self._roster, self._deadlines, self._gradebook, self._platform = roster, deadlines, gradebook, platform
        exported = [entry.submitted for entry in gradebook.entries.values()] if gradebook else []
        self._calendar = deadlines.calendar.for_column(exported)

    def all(self) -> list[tuple[Work, Upload]]:
        teams: dict[tuple[str, str], list[Student]] = defaultdict(list)
        for student in self._roster.students.values():
            teams[student.group, "" if student.group else student.id].append(student)
        return [found for (group, _), members in teams.items() if (found := self._hand_in(group, members))]

    def _hand_in(self, group: str, members: list[Student]) -> tuple[Work, Upload] | None:
        own, shared = self._roster.own, self._roster.shared.get(group)
        sources = [(own[each.id], [each]) for each in members if each.id in own] + [(shared, members)] * bool(shared)
        found = [
            self._upload(each, senders, members, len(sources) > 1) for each, senders in sources if each and each.uploads
        ]
        upload = self._latest(group, found, members) if found else None
        platform = PLATFORMS[self._platform]
        for each in members:
            mine = shared or own.get(each.id)
            claims = [c for c in mine.claims if upload and c is upload.last] or mine.claims if mine else []
            each.reply = claims[-1].reply if claims else platform.reply_for(each.id, each.name) if each.listed else ""
            if upload and upload.last and platform.name == "canvas":
                each.reply = upload.last.reply  # it goes on to the whole group
        if upload is None or upload.last is None:
            return None
        row = f"group {plain(group)}" if group else members[0].id
        title = f"{row} ({', '.join(each.id for each in members)})" if group else label(members[0].name, row)
        work = Work(slug(row), row, title, upload.last.file.name if upload.files else "", notes=upload.notes)
        work.others = [file.basename for file in upload.others]
        if upload.earlier:
            work.notes.append(f"other uploads, which do not count: {len(upload.earlier)}")
        for each in members:
            each.work = work.key
            if upload.files:
                each.lateness = self._deadlines.of(each.id, upload.time, upload.last.late)
        return work, upload

    def _upload(self, submission: Submission, senders: list[Student], members: list[Student], racing: bool) -> Upload:
        """An upload after the cut-off earns nothing, so it does not take the place of one that was in time."""
        place, claims = self._calendar.place, submission.uploads
        late = [claim for claim in claims if claim.time and self._is_past_cutoff(place(claim.time), members)]
        upload = choose([claim for claim in claims if claim not in late], place)
        if late and upload.files:
            upload.earlier += [claim.file for claim in late]
            upload.notes.append("an upload after the cut-off does not count")
        else:
            upload = choose(claims, place)
        given = self._deadlines.times
        stated = [given[each.id] for each in (senders if racing else members) if each.id in given]
        if stated and not (late and upload.time and not self._is_past_cutoff(upload.time, members)):
            upload.time = max(stated)
        elif upload.time is None and (self._deadlines.due or racing):
            upload.time = max(filter(None, map(self._exported_time, senders)), default=None)
        return upload

    def _is_past_cutoff(self, time: datetime | None, members: list[Student]) -> bool:
        return all(self._deadlines.of(each.id, time, None).past_cutoff for each in members)

    def _exported_time(self, student: Student) -> datetime | None:
        gradebook = self._gradebook
        if not (gradebook and student.listed and (text := gradebook.entries[student.listed].submitted)):
            return None
        try:
            return self._calendar.moment(text)
        except ValueError as error:
            raise StaffError(
                f"{gradebook.path}, the time of {student.listed}: {error}. "
                "Export it again with the platform set to English, or give --times"
            ) from None

    def _latest(self, group: str, uploads: list[Upload], members: list[Student]) -> Upload:
        """Of several members' uploads. Copies of the same files count from the first."""
        usable = [each for each in uploads if each.files] or uploads
        usable = [each for each in usable if not self._is_past_cutoff(each.time, members)] or usable
        usable.sort(key=lambda each: (each.time or NEVER, each.last.serial if each.last else 0))
        contents = [sorted(file.digest() for file in each.files) if len(usable) > 1 else [] for each in usable]
        has_order = all(each.time for each in usable) or all(each.last and each.last.serial for each in usable)
        if not has_order and any(each != contents[0] for each in contents):
            first, other = (usable[contents.index(each)].files[0].name for each in (min(contents), max(contents)))
            raise StaffError(
                f"the group {group} handed in both {first} and {other}, and nothing says which came later: "
                "remove one, or give --times"
            )
        chosen = usable[contents.index(contents[-1])]
        for each in uploads:
            if each is not chosen:
                chosen.earlier += [*each.files, *each.earlier]
                chosen.others += each.others
        return chosen
