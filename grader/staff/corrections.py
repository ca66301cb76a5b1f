"""A fault in a file that we handed out costs a student nothing.

Work that began from an older handout is graded as it is, and again with the later handouts' changes made to it.
Each part keeps the better score, since weights that were trained with the fault may need it.
"""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from .. import assignments
from ..results import PartResult, Report
from ..settings import Settings
from ..submission import handout_versions, open_submission
from ..update.merging import merge
from . import versions

Issues = dict[str, Path]  # one assignment's handouts, oldest first: each version's homework folder
Handouts = dict[str, Issues]  # by assignment
MAX_MERGED_BYTES = 100_000  # of a student's file: comparing takes time that grows with the square
MAX_MERGED_LINES = 3_000


def files_of(handouts: Handouts) -> dict[str, Path]:
    """By their names under a new root, for `under`."""
    folders = {version: folder for issues in handouts.values() for version, folder in issues.items()}
    return {f"{v}/{name}": path for v, folder in folders.items() for name, path in versions.files_under(folder).items()}


def under(root: Path, issued: Mapping[str, Sequence[str] | Issues]) -> Handouts:
    return {name: {version: root / version for version in each} for name, each in issued.items()}


def began_from(package: Path, name: str, issues: Issues) -> str:
    """The version that the package names, or else the one with the most files that it has unchanged, or ""."""
    named = handout_versions(package)
    if version := named.get(name) or named.get(""):
        return version
    unchanged = {
        version: sum(_has(package / file, path) for file, path in versions.files_under(folder).items())
        for version, folder in reversed(issues.items())
    }
    return max(unchanged, key=unchanged.__getitem__) if any(unchanged.values()) else ""


def correct(package: Path, old: Path, new: Path) -> bool:
    """Make the changes between two handouts, except where the student changed the same lines. Were there any?"""
    changed = False
    for name, later in versions.files_under(new).items():
        mine, earlier = package / name, old / name
        if name.endswith((".md", ".json")) or _has(earlier, later) or mine.is_dir():
            continue
        if _has(mine, earlier) or not (mine.exists() or earlier.exists() or any(map(Path.is_file, mine.parents))):
            contents = later.read_bytes()
        elif name.endswith(".py") and mine.exists() and earlier.exists() and mine.stat().st_size <= MAX_MERGED_BYTES:
            texts = [path.read_text(encoding="utf-8-sig", errors="replace") for path in (earlier, mine, later)]
            if texts[1].count("\n") > MAX_MERGED_LINES:
                continue
            contents = merge(texts[0], texts[1], texts[2], marks_conflicts=False).encode()
        else:
            continue
        if not (mine.exists() and mine.read_bytes() == contents):
            mine.parent.mkdir(parents=True, exist_ok=True)
            mine.write_bytes(contents)
            changed = True
    return changed


def with_corrections(
    report: Report, path: Path, handouts: Handouts, settings: Settings, grade: Callable[[Path, Settings], Report]
) -> list[str]:
    """Improve `report`, which `grade` made of the submission at `path`. Returns the parts that gained."""
    gained = []
    for result in report.assignments:
        issues = handouts.get(result.name, {})
        if len(issues) < 2 or result.score >= result.max_score or result.name in report.not_submitted:
            continue
        with tempfile.TemporaryDirectory(prefix="seqlab-") as temporary:
            package = Path(temporary, "homework")
            open_submission(path, assignments.markers(), package)
            old, new = issues.get(began_from(package, result.name, issues)), [*issues.values()][-1]
            if old is None or not correct(package, old, new):
                continue
            [again] = grade(package, replace(settings, assignments=(result.name,))).assignments
        for place, (first, second) in enumerate(zip(result.parts, again.parts, strict=True)):
            if (
                not _has_error(first)
                and first.score < first.max_score
                and (_has_error(second) or second.score > first.score)
            ):
                result.parts[place] = second
                gained.append(f"{result.name}.{second.name}")
    return gained


def _has_error(part: PartResult) -> bool:
    return any(check.status == "error" for check in part.checks)


def _has(path: Path, original: Path) -> bool:
    """Whether `path` is a copy of `original`, though an editor may have changed its line endings."""
    if not (path.is_file() and original.is_file()) or path.stat().st_size > 2 * original.stat().st_size:
        return False
    return path.read_bytes().replace(b"\r\n", b"\n") == original.read_bytes().replace(b"\r\n", b"\n")
