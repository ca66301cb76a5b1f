"""One job, wherever it runs: a zip's bytes in, results out. A worker shares nothing else with the run."""

import copy
import tempfile
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path

from seqlab.data import DataError

from ... import assignments
from ...course import Course
from ...judge import grade
from ...results import CheckResult, Report
from ...sandbox.launcher import Launcher, SandboxError
from ...settings import Settings
from ...submission import SubmissionError, open_submission
from .. import StaffError, versions
from ..confinement import weakness
from ..corrections import Handouts, began_from, with_corrections
from ..similarity.traits import Starter, Traits, graded_files, traits_of
from .store import file_name

WRITTEN = (".md", ".pdf", ".png", ".jpg", ".jpeg")
MAX_WRITTEN_BYTES = 20_000_000
MAX_WRITTEN_FILES = 100
MAX_KEPT = 500  # results in each worker, of about 30 KB each


@dataclass(frozen=True)
class Plan:
    """What is the same for every job of a run."""

    settings: Settings
    course: Course
    starter: Starter
    versions: dict[str, dict[str, str]]  # by assignment: of the grader, the rubric and the data
    validation: Path | None = None  # the data that students have
    unconfined: bool = False
    handouts: Handouts = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    name: str
    contents: bytes = field(repr=False)
    assignments: tuple[str, ...] = ()  # to be graded; with none, the zip is only read
    keyword: str = ""
    read: bool = False  # bring back its traits and its written work
    on_validation: bool = False
    rough: bool = False  # only with on_validation
    reveal: bool = False


@dataclass
class Outcome:
    report: Report | None = None
    unusable: str = ""  # why the zip can't be graded
    fault: str = ""  # why we could not grade it
    torch: str = ""
    traits: Traits | None = None
    written: dict[str, bytes] = field(default_factory=dict)
    handouts: dict[str, str] = field(default_factory=dict)  # by assignment: the version that the work began from
    corrected: list[str] = field(default_factory=list)  # the parts that gained from a later handout


def may_be_the_machine(checks: Iterable[CheckResult]) -> bool:
    """Whether any failed in a way that a crowded machine can bring on an honest solution."""
    return any(check.cause in ("time", "limit") for check in checks)


class Worker:
    """Threads may share one. Close it when done."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._launcher = plan, Launcher()
        self._lock = threading.Lock()
        self._results: dict[Job, tuple[Report, list[str]]] = {}  # with a digest of the files as the job's contents
        self._torch = ""  # its version, once this machine has been found fit

    def close(self) -> None:
        self._launcher.close()

    def run(self, job: Job) -> Outcome:
        """Raises StaffError if this machine must not grade at all. Any other fault is this job's alone."""
        outcome = Outcome()
        try:
            with tempfile.TemporaryDirectory(prefix="seqlab-") as temporary:
                path = Path(temporary, file_name(job.name))
                path.write_bytes(job.contents)
                try:
                    if job.read:
                        self._read(path, outcome)
                    if job.assignments:
                        outcome.torch = self._vet()
                        self._grade_once(path, job, outcome)
                except SubmissionError as error:
                    outcome.unusable = str(error).replace(str(path), job.name).replace(path.name, job.name)
        except StaffError:
            raise
        except (OSError, DataError, SandboxError) as error:
            outcome.fault = str(error)
        except Exception as error:
            outcome.fault = f"a fault in the grader: {type(error).__name__}"
        return outcome

    def _vet(self) -> str:
        plan, settings = self._plan, self._plan.settings
        with self._lock:
            if not self._torch:
                for name, wanted in plan.versions.items():
                    here = versions.of_grader(), versions.of_rubric(name, plan.course, settings.time_factor)
                    if here != (wanted["grader"], wanted["rubric"]):
                        raise StaffError("a worker has another version of the grader: install this one on every worker")
                if not plan.unconfined and (why := weakness(self._launcher, settings, settings.unreadable)):
                    raise StaffError(
                        f"{why}, so students' code would not be confined: grade on Linux 5.13 or newer, or in the "
                        "Dockerfile's image, or add --unconfined if you trust every zip"
                    )
                self._torch = metadata.version("torch")
        return self._torch

    def _grade_once(self, path: Path, job: Job, outcome: Outcome) -> None:
        """Checks are seeded, so the same files get the same result, in whatever archive they come."""
        package = path.with_name(".files")
        open_submission(path, assignments.markers(), package)
        files = {file.relative_to(package).as_posix(): file for file in package.rglob("*") if file.is_file()}
        key = replace(job, name="", contents=versions.of_files(files).encode(), read=False)
        if key in self._results:
            outcome.report, outcome.corrected = copy.deepcopy(self._results[key])
            return
        self._grade(path, job, outcome)
        report = outcome.report
        if report and not (report.incomplete or may_be_the_machine(report.checks) or len(self._results) >= MAX_KEPT):
            self._results[key] = copy.deepcopy((report, outcome.corrected))

    def _grade(self, path: Path, job: Job, outcome: Outcome) -> None:
        def judge(submission: Path, settings: Settings) -> Report:
            return grade(submission, self._launcher, settings, course=plan.course)

        plan = self._plan
        settings = replace(plan.settings, keyword=job.keyword, reveal=job.reveal)
        if job.on_validation and plan.validation:
            settings = replace(settings, data=plan.validation, explain=False, rough=job.rough)
        try:
            report = judge(path, replace(settings, assignments=job.assignments))
        except SubmissionError:
            if job.assignments == settings.assignments:
                raise
            report = judge(path, settings)  # it may hold the class's others only
        outcome.corrected = with_corrections(report, path, plan.handouts, settings, judge)
        outcome.report = report

    def _read(self, path: Path, outcome: Outcome) -> None:
        graded, package = self._plan.settings.assignments, path.with_name(".package")
        open_submission(path, assignments.markers(graded), package)
        files = graded_files(package, graded)
        outcome.traits = traits_of(files, self._plan.starter)
        outcome.handouts = {name: began_from(package, name, self._plan.handouts.get(name, {})) for name in graded}
        wanted = [name for name in files if name.lower().endswith(WRITTEN) or name in outcome.traits.code]
        room = MAX_WRITTEN_BYTES
        for name in sorted(wanted, key=lambda name: not name.endswith(".md"))[:MAX_WRITTEN_FILES]:
            if (size := files[name].stat().st_size) <= room:
                outcome.written[name], room = files[name].read_bytes(), room - size
