"""Brings each record up to date, doing only what is not done yet for this zip, these checks and this data."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from ... import assignments
from ...results import PartResult
from ...submission import SubmissionError
from ...submission.layout import MAX_ZIP_BYTES, MB
from .. import versions
from ..platforms import File
from ..similarity.traits import FORMAT, Traits
from .pools import Pool, run_jobs
from .store import Graded, Record, Store
from .worker import Job, Outcome, Plan, may_be_the_machine

ON_ANY_DATA = ("no weights", "unwritten", "import", "endless")  # causes that other data would not take away
MAX_FAULTS_RETRIED = 64  # more than this are no accident
FAR_BELOW = 0.2  # of a part's points


@dataclass(frozen=True)
class PendingJob:
    """A job, without its zip's bytes."""

    key: str
    file: File
    job: Job


class ClassGrading:
    def __init__(self, plan: Plan, store: Store, pool: Callable[[], Pool]) -> None:
        """`pool` is called only when there is work for it."""
        self._plan, self._store, self._pool = plan, store, pool
        self._names = plan.settings.assignments
        issued = {name: list(each) for name, each in plan.handouts.items()}
        self._opened = versions.of_values(versions.of_grader(), self._names, asdict(plan.starter), issued, FORMAT)
        self._validation = {name: versions.of_data(name, plan.validation) for name in self._names if plan.validation}

    def grade(self, zips: dict[str, File], afresh: Collection[str] = ()) -> int:
        """Grade each key's zip, and return how many needed it."""
        tasks = [task for key, file in zips.items() if (task := self._outstanding(key, file, key in afresh))]
        self._run("Grading", tasks, self._keep_grades)
        faulty = [task for done in tasks if (task := self._outstanding(done.key, done.file))]
        if len(faulty) <= MAX_FAULTS_RETRIED:
            self._run("Trying again after a fault", faulty, self._keep_grades, alone=True)
        self._run("Trying again, alone, what hit a limit", self._parts(zips, _hit_a_limit), self._keep_retry, True)
        if self._validation:
            rough = self._parts(zips, self._may_be_far_below, on_validation=True, rough=True)
            self._run("Estimating on the validation data", rough, self._keep_validation)
            full = self._parts(zips, _seems_far_below, on_validation=True)
            self._run("Scoring on the validation data", full, self._keep_validation)
        return sum(bool(task.job.assignments) for task in tasks)

    def read(self, zips: dict[str, File]) -> None:
        """Keep the traits of zips that are compared, but not graded."""
        tasks = [task for key, file in zips.items() if (task := self._outstanding(key, file, graded=False))]
        self._run("Reading the earlier term", tasks, self._keep_grades)

    def _outstanding(self, key: str, file: File, afresh: bool = False, graded: bool = True) -> PendingJob | None:
        if file.size > MAX_ZIP_BYTES:
            problem = f"{file.basename} is {file.size // MB:,} MB, over the limit of {MAX_ZIP_BYTES // MB}"
            return self._settle(key, Record(unusable=problem))
        try:
            sha256 = file.digest()
        except SubmissionError as error:
            return self._settle(key, Record(unusable=str(error)))
        except OSError as error:
            return self._settle(key, Record(fault=str(error)))
        record = self._store.record(key)
        if graded and (record.sha256 != sha256 or not self._store.submission(key)):
            self._store.keep_submission(key, file.basename, file.read())
        if afresh or record.sha256 != sha256:
            self._store.keep_record(key, record := Record(sha256))
        read = record.opened != self._opened
        stale = tuple(name for name in self._names if graded and not self._holds(name, record.graded.get(name)))
        if not read and (record.unusable or not (stale or record.fault)):
            return None
        return PendingJob(key, file, Job(file.basename, b"", stale, read=read))

    def _settle(self, key: str, record: Record) -> PendingJob | None:
        self._store.keep_record(key, record)
        self._store.keep_traits(key, Traits())
        return None

    def _holds(self, name: str, graded: Graded | None) -> bool:
        """Whether an earlier result stands. A new waiver changes nothing for a student who passed that check."""
        if graded is None or graded.versions != self._plan.versions[name]:
            return False
        if self._plan.settings.explain and not graded.explained and graded.result.score < graded.result.max_score:
            return False
        waived = self._plan.settings.waived
        return set(graded.waived) <= set(waived) and all(
            check.status != "error" and (check.status == "passed" or not graded.submitted or label not in waived)
            for part in graded.result.parts
            for check in part.checks
            for label in [f"{name}.{part.name}.{check.name}"]
        )

    def _keep_grades(self, task: PendingJob, outcome: Outcome, record: Record) -> None:
        record.unusable, record.fault = outcome.unusable, outcome.fault
        if task.job.read and not outcome.fault:
            self._store.keep_traits(task.key, outcome.traits or Traits())
            if "/" not in task.key:  # an earlier term's answers are not marked
                self._store.keep_written(task.key, outcome.written)
            record.opened, record.handouts = self._opened, outcome.handouts
        for name in task.job.assignments:
            record.graded.pop(name, None)
        if report := outcome.report:
            for result in report.assignments:
                waived = [check for check in self._plan.settings.waived if check.startswith(f"{result.name}.")]
                record.graded[result.name] = Graded(
                    result,
                    self._plan.versions[result.name],
                    outcome.torch,
                    report.protections,
                    waived,
                    result.name not in report.not_submitted,
                    explained=self._plan.settings.explain,
                    corrected=[part for part in outcome.corrected if part.startswith(f"{result.name}.")],
                )

    def _parts(
        self, zips: dict[str, File], wanted: Callable[[Graded, PartResult], bool], **how: Any
    ) -> list[PendingJob]:
        """A task for each of the graded parts that is `wanted`."""
        return [
            PendingJob(key, file, Job(file.basename, b"", (name,), part.name, **how))
            for key, file in zips.items()
            for name, graded in self._store.record(key).graded.items()
            if name in self._names and graded.submitted
            for part in graded.result.parts
            if wanted(graded, part)
        ]

    def _keep_retry(self, task: PendingJob, outcome: Outcome, record: Record) -> None:
        """The whole part is run again, with its usual budget, so no one gets more time than a student at home."""
        graded, again = record.graded[task.job.assignments[0]], _part_of(task, outcome)
        if again is None:
            record.fault = f"{task.job.keyword} hit a limit, and could not be tried again"
            return
        parts = graded.result.parts
        parts[:] = [again if part.name == again.name and again.score >= part.score else part for part in parts]
        graded.retried.append(again.name)

    def _may_be_far_below(self, graded: Graded, part: PartResult) -> bool:
        name = graded.result.name
        trained = any(each.targets for each in assignments.load(name).parts if each.name == part.name)
        known = graded.validation.get(part.name, {}).get("data") == self._validation[name]
        hopeless = part.checks[-1].cause in ON_ANY_DATA
        return trained and not (known or hopeless) and part.score <= (1 - FAR_BELOW) * part.max_score

    def _keep_validation(self, task: PendingJob, outcome: Outcome, record: Record) -> None:
        name = task.job.assignments[0]
        if part := _part_of(task, outcome):
            scored = {"data": self._validation[name], "score": part.score, "metrics": part.metrics}
            record.graded[name].validation[part.name] = scored | {"rough": task.job.rough}

    def _run(
        self,
        title: str,
        tasks: Sequence[PendingJob],
        keep: Callable[[PendingJob, Outcome, Record], None],
        alone: bool = False,
    ) -> None:
        if not tasks:
            return
        console = Console(stderr=True, highlight=False)
        if not console.is_terminal:
            console.print(f"{title}: {len(tasks):,}")
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=console, disable=not console.is_terminal) as progress:
            bar = progress.add_task(title, total=len(tasks))
            for task, outcome in run_jobs(self._pool(), _loaded(tasks), alone):
                record = self._store.record(task.key)
                keep(task, outcome, record)
                self._store.keep_record(task.key, record)
                progress.advance(bar)


def _loaded(tasks: Sequence[PendingJob]) -> Iterator[tuple[PendingJob, Job]]:
    return ((task, replace(task.job, contents=task.file.read())) for task in tasks)


def _hit_a_limit(graded: Graded, part: PartResult) -> bool:
    return part.name not in graded.retried and may_be_the_machine(part.checks)


def _seems_far_below(graded: Graded, part: PartResult) -> bool:
    """By an estimate, which is given a wide margin."""
    estimate = graded.validation.get(part.name, {})
    return bool(estimate.get("rough")) and estimate["score"] - part.score >= FAR_BELOW / 2 * part.max_score


def _part_of(task: PendingJob, outcome: Outcome) -> PartResult | None:
    """The part that the task asked for, if it was graded in full. Its name may have selected others too."""
    results = outcome.report.assignments if outcome.report else []
    parts = [p for each in results if each.name in task.job.assignments for p in each.parts]
    part = next((part for part in parts if part.name == task.job.keyword), None)
    return part if part and all(check.status != "error" for check in part.checks) else None
