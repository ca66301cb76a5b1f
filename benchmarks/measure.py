"""Clocks and gauges that the benchmarks share. Linux only."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, TypeVar

ROOT = Path(__file__).resolve().parents[1]
Result = TypeVar("Result")


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak resident size of its largest process, among those that were waited for
    cpu_seconds: float


def timed(work: Callable[[], Result], repeats: int = 1) -> tuple[float, Result]:
    """The median seconds, and the last result."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return statistics.median(times), result


def python(*arguments: object, cwd: Path = ROOT, stdin: str = "", status: int = 0) -> Cost:
    """Run Python as a user would. A command that ends with another `status` has no time worth reporting."""
    command, environment = [sys.executable, *map(str, arguments)], os.environ | {"PYTHONPATH": str(ROOT)}
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as output:
        source.write(stdin.encode())
        source.seek(0)
        started = time.perf_counter()
        child = subprocess.Popen(command, cwd=cwd, env=environment, stdin=source, stdout=output, stderr=output)
        _, code, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(code)
        if child.returncode != status:
            output.seek(0)
            raise SystemExit(f"{' '.join(command)} ended with {child.returncode}:\n{output.read()[-2000:].decode()}")
    return Cost(seconds, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


def typed(assignment: str, lines: Iterable[str], *flags: str) -> str:
    """Ask --infer one line at a time, as a person does, and describe the waits."""
    command, waits = [sys.executable, "-m", f"homework.{assignment}", "--infer", *flags], []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as child:
        assert child.stdin and child.stdout
        for line in lines:
            started = time.perf_counter()
            print(line, file=child.stdin, flush=True)
            assert child.stdout.readline().strip()
            waits.append(time.perf_counter() - started)
    first, *later = waits
    usual = f"{1e3 * statistics.median(later):.1f} ms (at most {1e3 * max(later):.1f})"
    return f"first answer after {first:.1f} s, then {usual}"
