"""The course platforms, each in a module of its own. Every file of a download gets an owner, or goes on a list."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ...submission.layout import is_junk
from .. import StaffError
from ..gradebook.export import Gradebook
from ..gradebook.sheet import sheet_text
from . import blackboard, brightspace, canvas, folder, moodle, sakai
from .files import File, open_files
from .interface import Claim, Known, Platform

__all__ = [
    "PLATFORMS",
    "Claim",
    "Download",
    "File",
    "Known",
    "Submission",
    "open_files",
    "read_gradebook",
    "sort_files",
]

MAX_STUDENTS = 20_000
# Where two fit equally well, the earlier counts, whose names are the more peculiar.
PLATFORMS = {each.PLATFORM.name: each.PLATFORM for each in (moodle, brightspace, blackboard, sakai, canvas, folder)}


@dataclass(eq=False)
class Submission:
    """All that one student or group handed in, which may be nothing."""

    id: str
    name: str
    claims: list[Claim]

    @property
    def uploads(self) -> list[Claim]:
        return [claim for claim in self.claims if _is_upload(claim)]


@dataclass
class Download:
    platform: Platform
    submissions: list[Submission]
    bookkeeping: list[File]  # the platform's and the operating system's own files
    unassigned: list[File]  # those that belong to no student we can name
    gradebook: Gradebook | None  # if it holds one


def read_gradebook(path: Path, column: str | None = None) -> Gradebook:
    """Any platform's export. Its header says whose it is."""
    text = sheet_text(path)
    for platform in PLATFORMS.values():
        if gradebook := platform.read_export(path, text, column):
            return gradebook
    raise StaffError(
        f"{path} has no header row that a platform's export has: give the gradebook of Canvas, Brightspace or "
        "Blackboard, Moodle's grading worksheet or Sakai's grades.csv, with all its columns"
    )


def sort_files(files: list[File], chosen: str | None = None, known: Known | None = None) -> Download:
    """Without a `chosen` platform, the names decide."""
    useful = [file for file in files if not file.is_junk]
    platform, claims = _recognise(useful, chosen, known or Known())
    by_owner: dict[tuple[str, str], list[Claim]] = defaultdict(list)  # a group's id may be some student's too
    for claim in claims:
        if claim.owner:
            by_owner[claim.owner, claim.name].append(claim)
    if len(by_owner) > MAX_STUDENTS:
        raise StaffError(f"the download has {len(by_owner):,} students, and the limit is {MAX_STUDENTS:,}")
    claimed = {claim.file for claim in claims}
    bookkeeping = [file for file in files if file.is_junk] + [claim.file for claim in claims if not _is_upload(claim)]
    return Download(
        platform,
        [Submission(*owner, claims) for owner, claims in by_owner.items()],
        [file for file in bookkeeping if not file.is_folder],
        [file for file in useful if file not in claimed and not file.is_folder],
        platform.enclosed_export(useful),
    )


def _is_upload(claim: Claim) -> bool:
    *folders, name = claim.upload.split("/")
    return bool(name) and not any(map(is_junk, folders)) and (claim.file.is_bundle or not is_junk(name))


def _recognise(files: list[File], chosen: str | None, known: Known) -> tuple[Platform, list[Claim]]:
    """The platform whose names most of the work has, and what it says of each file."""
    work = [file for file in files if file.is_work]
    readings: dict[Platform, list[Claim]] = {}
    for platform in [PLATFORMS[chosen]] if chosen else list(PLATFORMS.values())[:-1]:
        claims = readings[platform] = list(platform.claims(files, known))
        if chosen or 2 * sum(claim.file.is_work for claim in claims) > len(work):
            _refuse_unread(platform, claims, work, at_least=1)
            return platform, claims
    for platform, claims in readings.items():
        _refuse_unread(platform, claims, work, at_least=min(2, len(work)))
        if sum(claim.file.is_work for claim in claims) > 1:
            name = platform.name
            raise StaffError(f"some files are named as by {name}, and others not: add --platform {name} or folder")
    return folder.PLATFORM, list(folder.claims(files, known))


def _refuse_unread(platform: Platform, claims: list[Claim], work: list[File], at_least: int) -> None:
    """Work that looks like the platform's, and whose owner we can't tell, would be lost or go to a made-up student."""
    claimed = {claim.file for claim in claims}
    unread = [file.name for file in work if file not in claimed and platform.resembles.search(file.name)]
    if unread and len(unread) >= at_least:
        raise StaffError(
            f"{unread[0]} seems to be from {platform.name.capitalize()}, but is not named like {platform.example!r}: "
            "download it again with the platform set to English, or add --platform folder if it is from no platform"
        )
