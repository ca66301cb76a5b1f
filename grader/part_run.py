"""Runs the checks of one part, and turns what happens into results."""

import re
import traceback
import zlib
from dataclasses import replace
from functools import partial

import numpy as np

from seqlab.data import DataError

from .checking import Assignment, Check, Failure, Part, Student
from .checking.student import Call, PartContext
from .course import IMPORT_GATE
from .datasets.folders import DataFolder
from .places import place
from .results import CheckResult, PartResult, Status
from .sandbox.connection import Budget, Connection
from .sandbox.launcher import Launcher, SandboxError
from .working_folder import PACKAGE, WorkingFolder

# What a failure on hidden data says. A submission's own words could carry the data out.
ON_HIDDEN_DATA = {
    "": "the answer on the hidden data was not valid",
    "exception": "it raised an exception on the hidden data",
    "unwritten": "not written yet",
    "unusable": "the trained model could not be loaded, or was not made for this data",
    "import": "one of its files can't be imported",
    "no weights": "no trained weights were handed in",
    "rule": "it broke one of the grader's rules",
    "limit": "it crashed, or hit the limit on memory or output",
    "time": "it hit the time limit",
}
SHARED_PROBES = [f"{__package__}.probing.{name}" for name in ("shared", "models", "steps", "devices")]


def select(part: Part, keyword: str) -> list[Check]:
    """The checks that match `keyword`, with those that they need."""
    chosen: set[Check] = set()
    for check in reversed(part.checks):
        if check in chosen or keyword.lower() in f"{part.name}\n{check.name}\n{check.title}".lower():
            chosen |= {check, *check.needs, *check.backed_by}
    return [check for check in part.checks if check in chosen]


class PartRun:
    def __init__(
        self,
        assignment: Assignment,
        part: Part,
        working: WorkingFolder,
        data: DataFolder,
        launcher: Launcher,
        submitted: bool,
        import_penalty: float = 1.0,
    ) -> None:
        self.assignment, self.part = assignment, part
        self.protections: list[list[str]] = []  # of each child
        self._working, self._launcher, self._submitted = working, launcher, submitted
        self._import_penalty = import_penalty
        self._settings = settings = working.settings
        seconds = part.limits.cpu_seconds * settings.time_factor
        self._budget = Budget(replace(part.limits, cpu_seconds=seconds, memory=settings.memory))
        cores = 1 if settings.debug else settings.cores
        seeds = (settings.seed, data.hidden_seed or 0)
        self._context = PartContext(self._connect, working.folder / PACKAGE, data, part.targets, cores, seeds)
        self._results: dict[Check, CheckResult] = {}
        self.failures: dict[Check, tuple[Call | None, Failure]] = {}  # each with the last call before it

    def run(self) -> PartResult:
        student = Student(self._context, np.random.default_rng(0))
        try:
            for check in select(self.part, self._settings.keyword):
                self._results[check] = self._skipped(check) or self._counted(check, self._run_check(check, student))
        finally:
            student.close()
        prints = "" if self._is_secret else self._budget.prints.decode(errors="replace")
        results = list(self._results.values())
        if self._import_penalty and any(map(self._costs_a_share, results)):
            results = [self._penalised(result) if result.share else result for result in results]
        return PartResult(self.part.name, results, self._context.metrics, prints)

    def _costs_a_share(self, result: CheckResult) -> bool:
        """Whether this is a forbidden import, in a course that takes less than everything for one."""
        return (
            result.name == IMPORT_GATE and result.status == "failed" and not result.cause and self._import_penalty < 1
        )

    def _penalised(self, result: CheckResult) -> CheckResult:
        message = "; ".join(filter(None, [result.message, f"a forbidden import costs {self._import_penalty:.0%}"]))
        return replace(result, status="partial", share=result.share * (1 - self._import_penalty), message=message)

    @property
    def _is_secret(self) -> bool:
        return self._context.saw_data and self._context.data.hidden_seed is not None and not self._settings.reveal

    def _connect(self, with_submission: bool) -> Connection:
        modules = [f"{__package__}.assignments.{self.assignment.name}.probes", *SHARED_PROBES, *self.part.preload]
        budget = self._budget if with_submission else Budget(self.part.limits)
        policy = partial(self._working.policy, limits=budget.limits, with_submission=with_submission)
        connection = Connection(self._launcher, modules, policy, budget, self._working.empty.parent)
        self.protections.append(connection.protections)
        return connection

    def _result(self, check: Check, status: Status, message: str, share: float = 0, **details: str) -> CheckResult:
        points = self.part.points * check.points / sum(each.points for each in self.part.checks)
        return CheckResult(check.name, check.title, status, share, points, message, **details)

    def _skipped(self, check: Check) -> CheckResult | None:
        if not self._submitted:
            return self._result(check, "skipped", "not submitted")
        if f"{self.assignment.name}.{self.part.name}.{check.name}" in self._settings.waived:
            return self._result(check, "passed", "waived for everyone", 1)
        for need in check.needs:
            earlier = self._results[need]
            if earlier.status in ("error", "skipped"):
                return self._result(
                    check, earlier.status, earlier.message, cause=earlier.cause, problem=earlier.problem
                )
            if earlier.status == "failed" and not self._costs_a_share(earlier):
                return self._result(check, "skipped", f'"{need.title}" must pass first', problem=earlier.problem)
        if self._results and self._budget.overdrawn():
            spender = next((each for each in reversed(self._results.values()) if each.status != "skipped"), None)
            cause = "time" if self._budget.out_of_time else "limit"
            message = f'"{spender.title if spender else "an earlier check"}" used up this part\'s limits'
            return self._result(check, "skipped", message, cause=cause, problem=spender.problem if spender else "")
        return None

    def _counted(self, check: Check, result: CheckResult) -> CheckResult:
        """Good form earns nothing without any of the substance."""
        backing = [self._results[other] for other in check.backed_by]
        if not backing or any(other.share for other in backing) or result.status in ("error", "skipped"):
            return result
        if result.status != "passed":  # its cause was worked out for code that does the main thing, so it is a guess
            guess = {} if result.cause else {"hint": "", "advice": result.hint or result.advice}
            return replace(result, status="failed", share=0, **guess)  # type: ignore[arg-type]
        status: Status = "error" if any(other.status == "error" for other in backing) else "skipped"
        return self._result(
            check, status, f'this holds, and counts once "{backing[0].title}" does', problem=backing[0].problem
        )

    def _run_check(self, check: Check, student: Student) -> CheckResult:
        student.rng = self._context.rng(f"{self.assignment.name}.{self.part.name}.{check.name}")
        self._context.note = student.asked = ""
        try:
            with np.errstate(all="ignore"):  # a submission's numbers may overflow
                earned = check.run(student)
            share = 1.0 if earned is None else float(earned)
            if not 0 <= share <= 1:
                raise ValueError(f"{check.name} returned {share}, not a share from 0 to 1")
        except Failure as failure:
            return self._failed(check, failure)
        except (DataError, SandboxError, OSError) as error:
            return self._result(check, "error", str(error))
        except Exception as error:
            if self._is_secret:
                return self._result(check, "error", f"a fault in the grader: {type(error).__name__}")
            return self._result(check, "error", f"a fault in the grader: {error!r}", traceback=traceback.format_exc())
        status: Status = "passed" if share == 1 else "partial" if share else "failed"
        lost = {"where": self._place(""), "problem": self._problem(check.name)} if share < 1 else {}
        return self._result(check, status, self._context.note, share, **lost)

    def _failed(self, check: Check, failure: Failure) -> CheckResult:
        fault = failure.fault
        kind = "" if not fault else "time" if self._budget.out_of_time else fault.kind
        earned: Status = "passed" if failure.keeps == 1 else "partial" if failure.keeps else "failed"
        status: Status = "skipped" if kind == "unwritten" else earned
        where = self._place(failure.where)
        details = {"hint": failure.cause, "advice": failure.advice, "where": where, "cause": kind}
        if self._is_secret:
            if fault and failure.cause == fault.cause:  # that came from the child
                details["hint"] = ""
            problem = self._problem(check.name)
            return self._result(check, status, ON_HIDDEN_DATA[kind], failure.keeps, problem=problem, **details)
        self.failures[check] = self._context.last, failure
        if fault is None:
            problem = self._problem(failure.cause or check.name)
            return self._result(check, status, failure.message, failure.keeps, problem=problem, **details)
        message = failure.message if kind in ("exception", "rule", "limit", "time") else fault.message
        # One line that raises is one mistake, in whichever part, and whatever the numbers in its message.
        problem = _digest(where, re.sub(r"[\d, ]+", "", fault.message)[:60])
        return self._result(
            check, status, message, failure.keeps, problem=problem, traceback=fault.traceback, **details
        )

    def _problem(self, what: str) -> str:
        return _digest(self.part.name, what)

    def _place(self, claimed: str) -> str:
        last = self._context.last
        names = last.probe.functions(last.arguments) if last else []
        return place(self._working.folder, [claimed, self._context.where], self.assignment, names)


def _digest(*texts: str) -> str:
    return f"{zlib.crc32(' '.join(texts).encode(errors='replace')):08x}"
