"""What a platform's module tells the rest: whose each file of a download is, and what its export holds."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import takewhile
from pathlib import Path

from ..gradebook.export import Gradebook
from .files import File

PAGE = "feedback.html"


@dataclass(frozen=True)
class Claim:
    """What the download says of one file."""

    file: File
    owner: str = ""  # the id of a student or a group; empty for a file about the whole class
    name: str = ""  # the owner's
    upload: str = ""  # the name that the student gave the file; empty if the platform wrote it
    reply: str = ""  # where the owner's feedback goes, in the zip that the platform takes back
    time: datetime | None = None
    serial: int = 0  # grows with each upload
    late: bool | None = None
    login: str = ""  # another id of the owner's
    group: str = ""  # the owner's, where each member has a copy of the file
    is_group: bool = False  # the owner is known to be one


@dataclass(frozen=True)
class Known:
    """What the instructor's files say of the class, for names that can be read in two ways."""

    names: dict[str, str] = field(default_factory=dict)  # by id
    groups: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Platform:
    name: str
    claims: Callable[[list[File], Known], Iterable[Claim]]  # for the files whose names it can read
    resembles: re.Pattern[str]  # found in every name that may be its own, readable or not
    example: str  # of a name that it reads
    # The gradebook in a file's text, with the assignment's column chosen, or None if the file is not this platform's.
    read_export: Callable[[Path, str, str | None], Gradebook | None] = lambda path, text, column: None
    enclosed_export: Callable[[list[File]], Gradebook | None] = lambda files: None  # the one in the download
    reply_for: Callable[[str, str], str] = lambda student, name: ""  # for a group's member who uploaded nothing
    ids_last: bool = True  # whether the ids in a download are the same in the next assignment
    ids_are_logins: bool = True  # and whether another platform's gradebook may have them


def common_start(lists: list[list[str]]) -> list[str]:
    return [items[0] for items in takewhile(lambda items: len(set(items)) == 1, zip(*lists, strict=False))]
