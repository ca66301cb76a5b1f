"""Remembers what a course has handed out, so that none of it is ever hidden: inherited weights have seen it."""

import io
from pathlib import Path

import numpy as np

from seqlab.data import DataError

from ...files import write_whole
from .. import StaffError
from ..assignment_setup import AssignmentSetup
from ..places import HIDDEN, HISTORY, PUBLIC
from .splitting import Fingerprints, Secret, Spelled, fingerprints

CHANCE_OVERLAP = 0.01  # of the hidden data. Two unrelated sets may share a quotation or a greeting


class _Seen(Exception):
    pass


class _Onlooker(Secret):
    """Stops a split as soon as it has read its items."""

    def may_hide(self, items: list[Spelled]) -> list[bool]:
        raise _Seen(fingerprints(text for item in items for text in item))


def fingerprints_in(setup: AssignmentSetup, folder: Path) -> Fingerprints:
    """Of the items in a data folder. There are none if the folder is missing, or the assignment hides no items."""
    try:
        if folder.is_dir():
            setup.split(folder, _Onlooker(b""))
    except _Seen as seen:
        return np.unique(seen.args[0])
    return fingerprints([])


def handed_out(setup: AssignmentSetup, course: Path) -> Fingerprints:
    """Of all that students of this course may have had: its public data, and what that has replaced."""
    public = course / PUBLIC / setup.name
    try:
        return np.union1d(_recalled(setup, course), fingerprints_in(setup, public))
    except (DataError, StaffError) as error:
        raise StaffError(f"{error}. Put {public} back as it was handed out, or delete it if it never was") from None


def remember(setup: AssignmentSetup, course: Path, new: Fingerprints) -> None:
    if new.size:
        known, buffer = np.union1d(_recalled(setup, course), new), io.BytesIO()
        np.save(buffer, known)
        write_whole(record_of(setup, course), buffer.getvalue())


def record_of(setup: AssignmentSetup, course: Path) -> Path:
    return course / HISTORY / f"{setup.name}.npy"


def reveals(setup: AssignmentSetup, course: Path, shown: Fingerprints) -> bool:
    """Whether `shown` has the hidden items of this course in it."""
    public, hidden = (fingerprints_in(setup, course / side / setup.name) for side in (PUBLIC, HIDDEN))
    hidden = np.setdiff1d(hidden, public)
    return bool(np.isin(hidden, shown).sum() > CHANCE_OVERLAP * hidden.size)


def _recalled(setup: AssignmentSetup, course: Path) -> Fingerprints:
    path = record_of(setup, course)
    try:
        return np.load(path) if path.exists() else fingerprints([])
    except (ValueError, EOFError):
        raise OSError(f"{path} is damaged: put it back from your backup") from None
