"""A platform's download, sorted by student. Every file in it ends up with a student or on one of two lists."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from ...console import plain
from .. import StaffError
from .files import File, open_files
from .layouts import PLATFORMS, Claim, recognise

__all__ = ["PLATFORMS", "Download", "File", "Submission", "open_files", "sort_files"]

MAX_STUDENTS = 20_000


@dataclass
class Submission:
    """All that one student handed in, which may be nothing."""

    id: str
    name: str
    zip: File | None = None  # the latest, which counts
    earlier: list[File] = field(default_factory=list)  # the other zips
    others: list[File] = field(default_factory=list)
    flagged_late: bool | None = None  # None where the platform does not say
    time: datetime | None = None  # where the file's name has one


@dataclass
class Download:
    platform: str
    submissions: list[Submission]
    bookkeeping: list[File]  # the platform's and the operating system's own files
    unassigned: list[File]  # those that belong to no student we can name


def sort_files(files: list[File], platform: str | None = None) -> Download:
    """Without a `platform`, the names decide."""
    useful = [file for file in files if not file.is_junk]
    platform, claims = recognise(useful, platform)
    by_student: dict[str, list[Claim]] = defaultdict(list)
    for claim in claims:
        if claim.student:
            by_student[claim.student].append(claim)
    if len(by_student) > MAX_STUDENTS:
        raise StaffError(f"the download has {len(by_student):,} students, and the limit is {MAX_STUDENTS:,}")
    claimed = {claim.file for claim in claims}
    return Download(
        platform,
        [_submission(platform, claims) for claims in by_student.values()],
        [file for file in files if file.is_junk] + [claim.file for claim in claims if not claim.handed_in],
        [file for file in useful if file not in claimed],
    )


def _submission(platform: str, claims: list[Claim]) -> Submission:
    student, names = claims[0].student, sorted({claim.name for claim in claims})
    if len(names) > 1:  # zips called ann_2027_01_hw.zip and bob_2027_01_hw.zip look like Canvas's, and are not
        raise StaffError(
            f"read as a download from {platform}, {names[0]} and {names[1]} share the id {student}: "
            "if these are zips that you collected yourself, add --platform folder"
        )
    uploads = sorted((claim for claim in claims if claim.handed_in), key=_age)
    zips = [claim for claim in uploads if claim.file.is_zip]
    submission = Submission(plain(student), plain(names[0]), others=[c.file for c in uploads if not c.file.is_zip])
    if counted := (zips or uploads):
        submission.flagged_late, submission.time = counted[-1].late, counted[-1].time
    if zips:
        *submission.earlier, submission.zip = (claim.file for claim in zips)
    return submission


def _age(claim: Claim) -> tuple[object, ...]:
    """The platform's own order, then the file's date, then the number that a second upload gains: a.zip, a-1.zip."""
    numbers = [int(number) for number in re.findall(r"[0-9]{1,18}", claim.file.basename)]
    return claim.serial, claim.time or datetime.min, claim.file.modified, numbers, claim.file.name
