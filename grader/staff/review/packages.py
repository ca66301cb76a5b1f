"""The files that a student handed in, unpacked for reading, and their code as highlighted lines."""

import functools
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from ... import assignments
from ...console import plain
from ...submission import SubmissionError, open_submission
from .. import versions
from ..batch.cohort import Work
from ..batch.store import Store
from ..similarity.traits import graded_files

KEPT = 20  # unpacked packages
MAX_TEXT = 200_000  # characters of a file that are shown
MAX_HIGHLIGHTED = 40_000
MAX_LINE = 1_000
BESIDE = "beside the code"  # the folder that stands for what was uploaded with the package


def unpack(submission: Path, names: Sequence[str], package: Path) -> None:
    open_submission(submission, [marker for name in names for marker in assignments.rubric(name).files], package)


class Packages:
    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="seqlab-"))
        self._unpacked: dict[str, dict[str, Path]] = {}  # by the upload's hash, the latest last
        assignments.load_all()  # now, and not in the first request that needs them

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def files(self, store: Store, work: Work, sha256: str, names: Sequence[str]) -> dict[str, Path]:
        """By their names in the package. A folder of version 0.1 has only the written work and the student's code."""
        if sha256 and (submission := store.submission(work.key)):
            found = self._unpacked[sha256] = self._unpacked.pop(sha256, {}) or self._open(submission, sha256, names)
            if len(self._unpacked) > KEPT:
                del self._unpacked[oldest := next(iter(self._unpacked))]
                shutil.rmtree(self._folder / oldest, ignore_errors=True)
        else:
            kept = sorted(versions.files_under(store.folder / "answers" / work.key).items())
            found = {name.removesuffix(".txt") if name.endswith(".py.txt") else name: path for name, path in kept}
        beside = [store.folder / name for name in work.attached]  # their names may hold the student's
        return found | {f"{BESIDE}/{n}{path.suffix}": path for n, path in enumerate(beside, 1) if path.is_file()}

    def _open(self, submission: Path, sha256: str, names: Sequence[str]) -> dict[str, Path]:
        shutil.rmtree(package := self._folder / sha256, ignore_errors=True)
        with suppress(SubmissionError):  # its grade says why
            unpack(submission, names, package)
            return graded_files(package, names)
        return {}


def text_of(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_TEXT + 1)
    return text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}\n... (the rest is too long to show)"


@functools.lru_cache(64)
def highlighted(source: str) -> list[Markup]:
    """One for each line, numbered as Python does. Characters that could hide or reorder code are spelled out."""
    lines = [plain(line.expandtabs(4), MAX_LINE) for line in source.removesuffix("\n").split("\n")]
    if len(source) > MAX_HIGHLIGHTED:
        return [escape(line) for line in lines]
    html = highlight("\n".join(lines) + "\n", PythonLexer(stripnl=False), HtmlFormatter(nowrap=True))
    return [Markup(line) for line in html.split("\n")[: len(lines)]]


def place_of(where: str) -> tuple[str, int]:
    """The file and the line, from a check's homework/FILE.py:LINE. The line is 0 if there is none."""
    file, _, line = where.removeprefix("homework/").rpartition(":")
    return (file, int(line)) if line.isdecimal() and len(line) < 9 else (where.removeprefix("homework/"), 0)
