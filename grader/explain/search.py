"""Looks for a small edit that makes a part's checks pass. It needs no reference solution, and changes no score."""

import ast
import itertools
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from queue import Empty, PriorityQueue

from ..part_run import PartRun
from ..places import excerpt, own_files
from ..results import PartResult
from ..sandbox.launcher import SandboxError
from .edits import Editor
from .trial import Candidate, Promise, Trial

SECONDS = 30  # for a part
RIVAL_SECONDS = 3  # after a find, for looking whether another line explains it as well
PARSING = threading.Lock()  # in Python 3.11, two threads that are in ast.parse at once can break it
LATER = 2.5  # added to the cost of an edit that does not give the expected value
MAX_SOURCE = 200_000
MAX_FUNCTION_LINES = 200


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
    with closing(Trial(run, failed[0])) as trial:
        lines = trial.lines_run()
    raised = {by_name[check.name].where for check in failed if by_name[check.name].cause}
    queue: PriorityQueue[tuple[float, int, bool, Candidate]] = PriorityQueue()
    for number, candidate in enumerate(_candidates(run, lines, raised)):
        queue.put((candidate.cost, number, False, candidate))
    total, tried = queue.qsize(), itertools.count(1)

    def work(_: int) -> None:
        nonlocal deadline
        with closing(Trial(run, failed[0])) as trial, suppress(SandboxError, Empty):
            while time.monotonic() < deadline:
                cost, number, put_off, candidate = queue.get_nowait()
                if found and cost > found[0].cost + 0.3:
                    return
                if not put_off:
                    tell(f"Looking for the faulty line in {run.part.name}: edit {next(tried):,} of {total:,}")
                known = any((each.file, each.statement) == (candidate.file, candidate.statement) for each in found)
                if known or not trial.swap(candidate):
                    continue
                promise = Promise.WORTH_TRYING if put_off else trial.promise()
                if promise is Promise.UNLIKELY:
                    queue.put((cost + LATER, number, True, candidate))
                elif promise is Promise.WORTH_TRYING and trial.passes(seconds):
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
        with PARSING, suppress(SyntaxError, ValueError, RecursionError, MemoryError, SystemError):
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
