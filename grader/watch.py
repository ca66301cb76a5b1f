"""--watch: keeps torch loaded, and on each save grades again what the change can affect."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from . import assignments
from .changes import EVERYTHING, Snapshot, affected_names, reachable, snapshot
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
        for result in last.assignments:
            assignment = assignments.load(result.name)
            own = {
                file
                for file in now
                if (file.partition("/")[0] in assignment.files or (assignment.flat and "/" not in file))
            }
            files = reachable(now, own) if own else set(now)
            if all(before.get(file) == now.get(file) for file in files):
                continue
            names = affected_names(before, now, files)
            for part in result.parts:
                # What a failure says has line numbers in it, which any edit may move.
                unsure = any(check.where or check.status != "passed" for check in part.checks) or part.prints
                if unsure or EVERYTHING in names or not names.isdisjoint(part.uses):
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
