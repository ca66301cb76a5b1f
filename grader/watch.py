"""--watch: keeps torch loaded, and on each save grades again what the change can affect."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from . import assignments
from .changes import EVERYTHING, Snapshot, affected_names, snapshot
from .judge import grade
from .results import Report
from .sandbox.launcher import Launcher
from .settings import Settings


class Watcher:
    def __init__(self, package: Path, launcher: Launcher, settings: Settings) -> None:
        self._package, self._launcher, self._settings = package, launcher, settings
        self._files: Snapshot = {}
        self._report: Report | None = None

    def grade(self, **options: Any) -> Report | None:
        """The report for the files as they are now, or None if nothing that is graded has changed."""
        before, now, last = self._files, snapshot(self._package), self._report
        if last and now == before:
            return None
        self._files, self._report = now, None  # if grading fails, the next save starts afresh
        if last is None or now.keys() != before.keys():
            self._report = grade(self._package, self._launcher, self._settings, **options)
            return self._report
        if stale := tuple(self._stale(last, before, now)):
            names = tuple({name.partition(".")[0] for name in stale})
            settings = replace(self._settings, assignments=names, parts=stale)
            fresh = grade(self._package, self._launcher, settings, **options)
            new = {(each.name, part.name): part for each in fresh.assignments for part in each.parts}
            merged = [
                replace(each, parts=[new.get((each.name, p.name), p) for p in each.parts]) for each in last.assignments
            ]
            last = replace(last, assignments=merged)
        self._report = last
        return last

    def _stale(self, last: Report, before: Snapshot, now: Snapshot) -> Iterator[str]:
        changed, names = [file for file in now if before[file] != now[file]], affected_names(before, now)
        folders = {name for each in assignments.available() for name in assignments.rubric(each).files}
        for result in last.assignments:
            others = folders - {*assignments.rubric(result.name).files}
            near = [file for file in changed if "/" not in file or file.partition("/")[0] not in others]
            anything = near and (EVERYTHING in names or not all(file.endswith(".py") for file in near))
            for part in result.parts:
                # What a failure says has line numbers in it, which any edit may move.
                placed = near and any(check.where or check.status != "passed" for check in part.checks)
                if anything or placed or not names.isdisjoint(part.uses):
                    yield f"{result.name}.{part.name}"


def saves(package: Path) -> Iterator[None]:
    """Once at the start, and then after each burst of changes to the package's files."""
    import watchfiles

    # The first timeout comes once the watch is in place, so no save falls between the first grading and it.
    first = True
    for changes in watchfiles.watch(package, step=10, debounce=200, rust_timeout=100, yield_on_timeout=True):
        if changes or first:
            first = False
            yield
