"""Looks for a small edit that makes a part's checks pass. It needs no reference solution, and changes no score."""

import ast
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from ..checking import Check, Failure
from ..part_run import PartRun
from ..places import excerpt, own_files
from ..results import PartResult
from ..sandbox.launcher import SandboxError
from .edits import Edit, Editor
from .probes import note_lines, swap_code

SECONDS = 30  # for a part
RIVAL_SECONDS = 3  # after a find, for looking whether another line explains it as well
MAX_SOURCE = 200_000
MAX_FUNCTION_LINES = 200


@dataclass(frozen=True)
class Candidate:
    cost: float
    file: str
    source: bytes
    function: tuple[int, int, int]  # its code's first line, and the lines of the outermost statement that holds it
    statement: int
    edit: Edit

    def edited(self) -> str:
        """Only the statement that holds the function, at its own line, which is quicker to compile."""
        lines = self.source.splitlines(keepends=True)
        _, first, last = self.function
        start, end = sum(map(len, lines[: first - 1])), sum(map(len, lines[last:]))
        whole = self.edit.apply(self.source)
        return "\n" * (first - 1) + whole[start : len(whole) - end].decode()


class Trial:
    """A child of the part's, in which one edit after another is tried."""

    def __init__(self, run: PartRun) -> None:
        self._run = run.again([swap_code.function.__module__])
        self._student = self._run.student()

    def close(self) -> None:
        self._student.close()

    def lines_run(self, check: Check) -> set[tuple[str, int]]:
        with suppress(Failure):
            note_lines(self._student)
            self._run.passes(check, self._student, 10)
            return set(note_lines(self._student))
        return set()

    def passes(self, candidate: Candidate, seconds: dict[Check, float]) -> bool:
        """Whether all these checks pass with the edit. Each may take a few times as long as it took before."""
        source = candidate.edited()
        try:
            ast.parse(source)
            self._run.allow(5)
            if not swap_code(self._student, candidate.file, candidate.function[0], source):
                self._run.passes(next(iter(seconds)), self._student, 5)  # a new child has not imported the file yet
                if not swap_code(self._student, candidate.file, candidate.function[0], source):
                    return False
        except (SyntaxError, ValueError, Failure):
            return False
        self._run.forget()
        return all(self._run.passes(check, self._student, 1 + 3 * usual) for check, usual in seconds.items())


def find_suspect(run: PartRun, result: PartResult, cores: int, tell: Callable[[str], None]) -> None:
    """Put the suspect, if there is one, on the part's failed checks."""
    by_name = {each.name: each for each in result.checks}
    seconds = dict(sorted(run.seconds.items(), key=lambda item: item[1]))
    failed = [check for check in seconds if by_name[check.name].status in ("failed", "partial")]
    if not failed or any(by_name[check.name].cause in ("import", "unwritten", "rule") for check in seconds):
        return
    # An answer that came too late says nothing of how long a right one takes.
    seconds = {check: min(seconds[check], 2) for check in [*failed, *seconds]}
    deadline, found = time.monotonic() + SECONDS, list[Candidate]()
    with closing(Trial(run)) as trial:
        lines = trial.lines_run(failed[0])
    raised = {by_name[check.name].where for check in failed if by_name[check.name].cause}
    candidates = sorted(_candidates(run, lines, raised), key=lambda each: each.cost)
    queue = iter(enumerate(candidates))

    def work(_: int) -> None:
        nonlocal deadline
        with closing(Trial(run)) as trial, suppress(SandboxError):
            for number, candidate in queue:
                if time.monotonic() > deadline or (found and candidate.cost > found[0].cost + 0.3):
                    return
                tell(f"Looking for the faulty line in {run.part.name}: edit {number + 1:,} of {len(candidates):,}")
                known = any((each.file, each.statement) == (candidate.file, candidate.statement) for each in found)
                if not known and trial.passes(candidate, seconds):
                    found.append(candidate)
                    deadline = min(deadline, time.monotonic() + RIVAL_SECONDS)

    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(work, range(cores)))
    if len({(each.file, each.statement) for each in found}) == 1:  # of two lines that explain it alike, we name neither
        suspect = f"{found[0].file}:{found[0].edit.line}"
        details = {"suspect": suspect, "look_at": found[0].edit.look_at, "excerpt": excerpt(run.folder, suspect)}
        names, problem = {check.name for check in failed}, by_name[failed[0].name].problem
        merged = {by_name[name].problem for name in names}  # one edit fixes them all, so they are one mistake
        for place, check in enumerate(result.checks):
            if check.name in names or check.problem in merged:
                result.checks[place] = replace(check, problem=problem)
                vars(result.checks[place]).update(details if check.name in names else {})


def _candidates(run: PartRun, lines: set[tuple[str, int]], raised: set[str]) -> Iterator[Candidate]:
    written = [pattern for part in run.assignment.parts for pattern in part.code]
    for path in own_files(run.folder, run.assignment):
        file, source = path.relative_to(run.folder).as_posix(), path.read_bytes().removeprefix(b"\xef\xbb\xbf")
        if len(source) > MAX_SOURCE or not any(fnmatchcase(path.name, each.partition(":")[0]) for each in written):
            continue
        ran = {line for name, line in lines if name == file}
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            module = ast.parse(source.decode())
            for top, owner, function, name in _functions(module):
                span = range(function.lineno + 1, (function.end_lineno or 0) + 1)
                own = any(fnmatchcase(f"{path.name}:{name}", pattern) for pattern in run.part.code)
                if len(span) > MAX_FUNCTION_LINES or (ran.isdisjoint(span) if lines else not own):
                    continue
                statements = {
                    line: node.lineno
                    for node in ast.walk(function)
                    if isinstance(node, ast.stmt)
                    for line in range(node.lineno, (node.end_lineno or 0) + 1)
                }
                reached = {statements[line] for line in ran.intersection(span)}
                place = (_first_line(function), _first_line(top), top.end_lineno or 0)
                seen = {source}
                for edit in Editor(source, module, owner, function).edits():
                    statement = statements[edit.line]
                    if (statement in reached or not lines) and (changed := edit.apply(source)) not in seen:
                        seen.add(changed)
                        cost = edit.cost + 0.8 * (not own) - 0.4 * (f"{file}:{edit.line}" in raised)
                        yield Candidate(cost, file, source, place, statement, edit)


def _functions(module: ast.Module) -> Iterator[tuple[ast.stmt, ast.AST, ast.FunctionDef, str]]:
    """Each function or method, with the module's statement that holds it, its owner, and its dotted name."""

    def inside(node: ast.stmt, owner: ast.AST, prefix: str) -> Iterator[tuple[ast.AST, ast.FunctionDef, str]]:
        if isinstance(node, ast.FunctionDef):
            yield owner, node, prefix + node.name
        elif isinstance(node, ast.ClassDef):
            for member in node.body:
                yield from inside(member, node, f"{prefix}{node.name}.")

    for top in module.body:
        yield from ((top, *each) for each in inside(top, module, ""))


def _first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
