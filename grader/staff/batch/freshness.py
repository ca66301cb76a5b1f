"""Whether a grades folder still follows the term's settings and extensions. Only `batch` reads those in."""

from pathlib import Path

from ...course import read_course
from .. import StaffError, versions
from ..gradebook.late import extensions_for
from .cohort import Cohort


def fingerprints(settings: Path | None, extensions: Path | None, names: list[str]) -> dict[str, tuple[Path, str]]:
    """Of what each file says about these assignments, since both go on changing for the others."""
    found = {}
    if settings and settings.is_file():
        course = read_course(settings.resolve())
        said = [repr((course.of(name), course.schedule(name))) for name in names]
        found["settings"] = settings.resolve(), versions.of_values(said)
    if extensions and extensions.is_file():
        rows = [list(filter(None, row.cells)) for row in extensions_for(extensions, names)[1]]
        found["extensions"] = extensions.resolve(), versions.of_values(sorted(rows))
    return found


def refuse_if_stale(folder: Path, cohort: Cohort) -> None:
    """A file that is gone is no reason to refuse: the folder may have been sent to a colleague."""
    then = cohort.read_from
    settings, extensions = (then[kind][0] if kind in then else None for kind in ("settings", "extensions"))
    for kind, (path, version) in fingerprints(settings, extensions, cohort.rubric.names).items():
        if version != then[kind][1]:
            raise StaffError(f"{path} has changed for {cohort.rubric.names[0]}: run `batch` into {folder} again")
