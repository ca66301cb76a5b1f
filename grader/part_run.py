"""Runs the checks of one part, and turns what happens into results."""

import copy
import re
import time
import traceback
import zlib
from dataclasses import replace
from functools import partial

import numpy as np

from seqlab.data import DataError

from .checking import Assignment, Check, Failure, Part, Student
from .checking.failures import LATEST_CALL, Call
from .checking.student import PartContext
from .course import IMPORT_GATE
from .datasets.folders import DataFolder
from .marking import marked
from .places import excerpt, place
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
    "endless": "a loop never ends, which uses up the time limit",
    "runaway": "it went on for far longer than the job needs, and was stopped",
}
SHARED_PROBES = [f"{__package__}.probing.{name}" for name in ("shared", "models", "steps", "devices")]


class PartRun:
    def __init__(
        self,
        assignment: Assignment,
        part: Part,
        checks: list[Check],
        working: WorkingFolder,
        data: DataFolder,
        launcher: Launcher,
        submitted: bool,
        import_penalty: float = 1.0,
    ) -> None:
        self.assignment, self.part, self.checks, self.folder = assignment, part, checks, working.folder
        self.on_hidden_data = data.hidden_seed is not None
        self.protections: list[list[str]] = []  # of each child
        self._working, self._launcher, self._submitted = working, launcher, submitted
        self._import_penalty = import_penalty
        self._settings = settings = working.settings
        seconds = part.limits.cpu_seconds * settings.time_factor
        self._limits = replace(part.limits, cpu_seconds=seconds, memory=settings.memory)
        self._budget, self._modules = Budget(self._limits), SHARED_PROBES
        cores = 1 if settings.debug else settings.cores
        seeds = (settings.seed, data.hidden_seed or 0)
        self._context = PartContext(self._connect, working.folder / PACKAGE, data, part.targets, cores, seeds)
        self._context.rough = settings.rough
        self.calls = self._context.calls = list[Call]() if settings.explain else None
        self._results: dict[Check, CheckResult] = {}
        self.failures: dict[Check, Failure] = {}
        self.seconds: dict[Check, float] = {}  # of the checks that ran before any read the data

    def run(self) -> PartResult:
        student = self.student()
        try:
            for check in self.checks:
                self._results[check] = self._skipped(check) or self._counted(check, self._timed(check, student))
        finally:
            student.close()
        prints = "" if self._is_secret else self._budget.prints.decode(errors="replace")
        results = marked(self.part, list(self._results.values()))
        if self._import_penalty and any(map(self._costs_a_share, results)):
            results = [self._penalised(result) if result.share else result for result in results]
        return PartResult(self.part.name, results, self._context.metrics, prints, self._context.uses)

    def student(self) -> Student:
        return Student(self._context, np.random.default_rng(0))

    def again(self, modules: list[str]) -> "PartRun":
        """A run of the same part for trying things out, whose children have `modules` too. It reports nothing."""
        other = copy.copy(self)
        other._limits = replace(self._limits, cpu_seconds=1000)
        other._budget, other._modules, other.protections = Budget(other._limits), [*self._modules, *modules], []
        other._context = replace(self._context, connect=other._connect, metrics={}, found={}, uses=set(), calls=None)
        return other

    def allow(self, seconds: float) -> None:
        """Start the budget afresh, with this much CPU time."""
        vars(self._budget).update(vars(Budget(replace(self._limits, cpu_seconds=seconds))))

    def forget(self) -> None:
        """Forget what the checks have found out, as the code has changed."""
        self._context.found.clear()

    def passes(self, check: Check, student: Student, seconds: float, impatient: bool = False) -> bool:
        self.allow(seconds)
        self._context.impatient = impatient
        try:
            return self._share(check, student) == 1
        except Exception as error:
            return isinstance(error, Failure) and error.keeps == 1
        finally:
            self._context.impatient = False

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

    def _connect(self) -> Connection:
        modules = [f"{__package__}.assignments.{self.assignment.name}.probes", *self._modules]
        policy = partial(self._working.policy, limits=self._limits)
        connection = Connection(self._launcher, modules, policy, self._budget, self._working.workspace)
        self.protections.append(connection.protections)
        return connection

    def _result(self, check: Check, status: Status, message: str, share: float = 0, **details: str) -> CheckResult:
        points = self.part.points * check.points / sum(each.points for each in self.part.checks)
        code = excerpt(self.folder, details.get("where", ""))
        return CheckResult(check.name, check.title, status, share, points, message, excerpt=code, **details)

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
            cause = self._budget.out_of_time or "limit"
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
            check, status, f'this passes, but counts only once "{backing[0].title}" does', problem=backing[0].problem
        )

    def _timed(self, check: Check, student: Student) -> CheckResult:
        started, result = time.monotonic(), self._run_check(check, student)
        if not self._context.saw_data and result.status != "error":
            self.seconds[check] = time.monotonic() - started
        return result

    def _share(self, check: Check, student: Student) -> float:
        student.rng = self._context.rng(f"{self.assignment.name}.{self.part.name}.{check.name}")
        self._context.note = student.asked = ""
        LATEST_CALL.set(None)
        with np.errstate(all="ignore"):  # a submission's numbers may overflow
            earned = check.run(student)
        share = 1.0 if earned is None else float(earned)
        if not 0 <= share <= 1:
            raise ValueError(f"{check.name} returned {share}, not a share from 0 to 1")
        return share

    def _run_check(self, check: Check, student: Student) -> CheckResult:
        try:
            share = self._share(check, student)
        except Failure as failure:
            return self._failed(check, failure)
        except (DataError, SandboxError, OSError) as error:
            return self._result(check, "error", str(error))
        except Exception as error:
            if self._is_secret:
                return self._result(check, "error", f"a fault in the grader: {type(error).__name__}")
            return self._result(check, "error", f"a fault in the grader: {error!r}", traceback=traceback.format_exc())
        status: Status = "passed" if share == 1 else "partial" if share else "failed"
        lost = {"where": self._place("", LATEST_CALL.get()), "problem": self._problem(check.name)} if share < 1 else {}
        return self._result(check, status, self._context.note, share, **lost)

    def _failed(self, check: Check, failure: Failure) -> CheckResult:
        fault = failure.fault
        kind = (self._budget.out_of_time or fault.kind) if fault else ""
        keeps = 0 if kind in ("unwritten", "import") else failure.keeps
        earned: Status = "passed" if keeps == 1 else "partial" if keeps else "failed"
        status: Status = "skipped" if kind == "unwritten" else earned
        where = self._place(failure.where, failure.call)
        details = {"hint": failure.cause, "advice": failure.advice, "where": where, "cause": kind}
        if self._is_secret:
            if fault and failure.cause == fault.cause:  # that came from the child
                details["hint"] = ""
            problem = self._problem(check.name)
            return self._result(check, status, ON_HIDDEN_DATA[kind], keeps, problem=problem, **details)
        self.failures[check] = failure
        if fault is None:
            problem = self._problem(failure.cause or check.name)
            return self._result(check, status, failure.message, keeps, problem=problem, **details)
        message = fault.message if kind in ("unwritten", "unusable", "import", "no weights") else failure.message
        # One line that raises is one mistake, in whichever part, and whatever the numbers in its message.
        problem = _digest(where, re.sub(r"[\d, ]+", "", fault.message)[:60])
        return self._result(check, status, message, keeps, problem=problem, traceback=fault.traceback, **details)

    def _problem(self, what: str) -> str:
        return _digest(self.assignment.name, self.part.name, what)

    def _place(self, claimed: str, call: Call | None) -> str:
        names = call.probe.functions(call.arguments) if call else []
        return place(self.folder, [claimed, call.where if call else ""], self.assignment, names)


def _digest(*texts: str) -> str:
    return f"{zlib.crc32(' '.join(texts).encode(errors='replace')):08x}"
