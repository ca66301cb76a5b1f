"""Grades the one submission in Gradescope's layout, and rewrites results.json as each part finishes."""

import json
import sys
import threading
import time
from pathlib import Path
from typing import Any

from seqlab.data import DataError

from ... import assignments
from ...console import plain
from ...course import read_course
from ...files import write_json
from ...judge import grade
from ...results import PartResult
from ...sandbox.kernel import PROTECTIONS
from ...sandbox.launcher import Launcher, SandboxError
from ...settings import Settings
from ...submission import SubmissionError
from ..confinement import weakness
from .results import results, without_tests

CONFIG, DATA = "autograder.json", "evaluation"  # in /autograder/source
USER = "nobody"


def grade_submission(home: Path, launcher: Launcher) -> None:
    started, lock = time.monotonic(), threading.Lock()
    config, course = json.loads((home / "source" / CONFIG).read_bytes()), read_course()
    graded = [course.apply(each) for each in assignments.load_all(config["assignments"])]
    finished: dict[tuple[str, str], PartResult] = {}
    settings = Settings(
        tuple(config["assignments"]),
        data=home / "source" / DATA,
        cores=1,
        time_factor=config["time_factor"],
        memory=config["memory"],
        kernel=tuple(config.get("kernel", PROTECTIONS)),
        user=USER,
    )

    def write(contents: dict[str, Any], **extra: Any) -> None:
        contents["extra_data"] |= {"versions": config["versions"], **extra}
        write_json(home / "results/results.json", contents | {"execution_time": round(time.monotonic() - started)})

    def on_part(assignment: str, part: PartResult) -> None:
        with lock:
            finished[assignment, part.name] = part
            write(results(graded, finished, config["visibility"]))

    write(results(graded, finished, config["visibility"]))
    submission = _what_was_handed_in(home / "submission")
    try:
        if not config["unconfined"] and (why := weakness(launcher, settings, [home], home.parent)):
            raise SandboxError(f"nothing was run, because {why}")
        report = grade(submission, launcher, settings, on_part, course)
    except SubmissionError as error:
        message = str(error).replace(str(submission), "your submission")
        write(without_tests(plain(f"Not graded: {message}"), incomplete=False))
    except (DataError, SandboxError, OSError) as error:
        write(without_tests(plain(str(error)), incomplete=True))
    else:
        write(results(graded, finished, config["visibility"]), protections=report.protections)


def _what_was_handed_in(folder: Path) -> Path:
    """Gradescope unpacks a zip. One that is still a zip is damaged, or was inside another, and is opened as it is."""
    files = [path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))]
    is_zip = len(files) == 1 and files[0].suffix.lower() == ".zip" and not files[0].is_symlink()
    return files[0] if is_zip else folder


if __name__ == "__main__":
    with Launcher() as shared:
        grade_submission(Path(sys.argv[1]).resolve(), shared)
