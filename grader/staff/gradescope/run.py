"""Grades the one submission in Gradescope's layout, and rewrites results.json as each part finishes."""

import json
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from typing import Any

from seqlab.data import DataError

from ... import assignments
from ...console import plain
from ...course import FILE, read_course
from ...files import write_json
from ...judge import grade
from ...results import PartResult, Report
from ...sandbox.kernel import PROTECTIONS
from ...sandbox.launcher import Launcher, SandboxError
from ...settings import Settings
from ...submission import SubmissionError
from ...submission.layout import is_junk
from ..confinement import weakness
from ..corrections import under, with_corrections
from ..loose import lay_over
from .results import results, without_tests

CONFIG, DATA, STARTER, HANDOUTS = "autograder.json", "evaluation", "starter", "handouts"  # in /autograder/source
USER = "nobody"
RESERVE = 90  # seconds of the timeout that are left for the container to start and to stop
ARCHIVES = (".zip", ".gz", ".tgz", ".tar")


class Run:
    def __init__(self, home: Path, launcher: Launcher) -> None:
        self._started, self._lock, self._is_over = time.monotonic(), threading.Lock(), False
        self._home, self._launcher = home, launcher
        self._config = config = json.loads((home / "source" / CONFIG).read_bytes())
        self._course = read_course(home / "source" / FILE.name)
        self._graded = [self._course.apply(each) for each in assignments.load_all(config["assignments"])]
        self._finished: dict[tuple[str, str], PartResult] = {}
        self._settings = Settings(
            tuple(config["assignments"]),
            data=home / "source" / DATA,
            seed=config["seed"],
            cores=1,
            time_factor=config["time_factor"],
            memory=config["memory"],
            kernel=tuple(config.get("kernel", PROTECTIONS)),
            user=USER,
        )

    def within_the_timeout(self) -> None:
        """A run that reaches Gradescope's timeout scores 0 whatever it wrote, so this one stops itself before."""
        self._write_parts()
        with ThreadPoolExecutor(1) as pool:
            grading = pool.submit(self._grade)
            if wait([grading], self._config["seconds"]).done:
                return grading.result()
            with self._lock:
                self._is_over = True
            self._launcher.close()

    def _grade(self) -> None:
        home, settings = self._home, self._settings
        with tempfile.TemporaryDirectory(prefix="seqlab-") as temporary:
            submission = home / "submission"
            try:
                if not self._config["unconfined"] and (why := weakness(self._launcher, settings, [home], home.parent)):
                    raise SandboxError(f"nothing was run, because {why}")
                submission = self._what_was_handed_in(Path(temporary, "homework"))
                report = grade(submission, self._launcher, settings, self._on_part, self._course)
                self._try_again(report, submission)
                handouts = under(home / "source" / HANDOUTS, self._config["handouts"])
                with_corrections(report, submission, handouts, settings, self._judge)
            except SubmissionError as error:
                message = str(error).replace(str(submission), "your submission")
                self._write(without_tests(plain(f"Not graded: {message}"), incomplete=False))
            except (DataError, SandboxError, OSError) as error:
                self._write(without_tests(plain(str(error)), incomplete=True))
            else:
                self._finished = {(each.name, part.name): part for each in report.assignments for part in each.parts}
                self._write_parts(protections=report.protections)

    def _judge(self, submission: Path, settings: Settings) -> Report:
        return grade(submission, self._launcher, settings, course=self._course)

    def _try_again(self, report: Report, submission: Path) -> None:
        """Once, for each part that the machine kept from running."""
        for each in report.assignments:
            for place, part in enumerate(each.parts):
                if any(check.status == "error" for check in part.checks):
                    again = self._judge(
                        submission, replace(self._settings, assignments=(each.name,), keyword=part.name)
                    )
                    each.parts[place] = next(p for p in again.assignments[0].parts if p.name == part.name)
                    self._on_part(each.name, each.parts[place])

    def _what_was_handed_in(self, package: Path) -> Path:
        """Gradescope unpacks a zip. An archive that is left is opened as it is, and loose files join the starter."""
        folder = self._home / "submission"
        files = {path.name: path for path in sorted(folder.iterdir()) if not is_junk(path.name)}
        if any(path.is_dir() or path.is_symlink() for path in files.values()):
            return folder
        if any(name.endswith(".py") for name in files):
            lay_over(package, files, self._home / "source" / STARTER, self._settings.assignments)
            return package
        archives = [path for name, path in files.items() if name.lower().endswith(ARCHIVES)]
        return archives[0] if len(archives) == 1 else folder

    def _on_part(self, assignment: str, part: PartResult) -> None:
        self._finished[assignment, part.name] = part
        self._write_parts()

    def _write_parts(self, **extra: Any) -> None:
        self._write(results(self._graded, self._finished, self._config["visibility"]), **extra)

    def _write(self, contents: dict[str, Any], **extra: Any) -> None:
        contents["extra_data"] |= {"versions": self._config["versions"], **extra}
        contents["execution_time"] = round(time.monotonic() - self._started)
        with self._lock:
            if not self._is_over:
                write_json(self._home / "results/results.json", contents)


if __name__ == "__main__":
    with Launcher() as shared:
        Run(Path(sys.argv[1]).resolve(), shared).within_the_timeout()
