"""How long training takes to start, in times `import torch`: python -m benchmarks.startup [--against PATH]

Each command runs in a new Python, from a compiled copy of the checkout, with its default settings. The clock is this
process's. It starts before the command does, and stops when the command's own loop has finished one step. That is
compared with a Python that has just imported torch, and a whole short run with one that has then exited too.
"""

import argparse
import compileall
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from subprocess import PIPE, STDOUT

from .measure import ROOT

# The flags for a short run in every version: 10 steps, or as near as they can say.
SHORT = {
    "language": "--steps 10",
    "names": "--samples 10",
    "acceptability": "--epochs 1",
    "charrnn": "--n_epochs 10",
    "translation": "--steps 10",
    "dictionary": "--num_epochs 0.011",
}
MARK = "the first step is done"
# Runs a module as `python -m` does, and prints MARK at the first call of the function that counts a step. That is
# replaced once its module has been imported by the command itself, so nothing is imported early or out of order.
WATCHER = f"""
import builtins, runpy, sys

def importing(*arguments, real=builtins.__import__, **options):
    module = real(*arguments, **options)
    for home, owner, name in ("seqlab.run", "Run", "log"), ("homework.common.monitor", "Monitor", "add_step"):
        if kind := getattr(sys.modules.get(home), owner, None):
            builtins.__import__ = real
            watch(kind, name, getattr(kind, name))
    return module

def watch(kind, name, count):
    def first(*arguments, **options):
        print("\\n{MARK}", flush=True)
        setattr(kind, name, count)
        return count(*arguments, **options)
    setattr(kind, name, first)

builtins.__import__ = importing
runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
"""


def installed(checkout: Path, folder: Path) -> Path:
    """A copy with its bytecode, as after a first run. Every version reads this checkout's built-in data."""
    for package in ("homework", "seqlab", "grader"):
        if (checkout / package).is_dir():
            shutil.copytree(checkout / package, folder / package)
    compileall.compile_dir(folder, quiet=1)
    (folder / "data").symlink_to(ROOT / "data")
    return folder


def clock(folder: Path, *arguments: str, to_the_end: bool = True) -> tuple[float, float]:
    """The seconds until MARK is printed, and until the process has ended."""
    first, said, started = float("nan"), "", time.perf_counter()
    command, environment = [sys.executable, *arguments], os.environ | {"PYTHONPATH": str(folder)}
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=PIPE, stderr=STDOUT, encoding="utf-8") as child:
        assert child.stdout
        for line in child.stdout:
            said += line
            if line.strip() == MARK:
                first = time.perf_counter() - started
                if not to_the_end:
                    child.kill()
    if child.returncode and (to_the_end or MARK not in said):
        raise SystemExit(f"{' '.join(arguments[2:])} ended with {child.returncode}:\n{said[-2000:]}")
    return first, time.perf_counter() - started


def one_round(name: str, versions: dict[str, Path], flags: list[str]) -> dict[str, float]:
    """Seconds for each column. Only newer versions have a health check."""
    module = "homework.train" if name == "language" else f"homework.{name}"
    command, seconds = ["-c", WATCHER, module, *SHORT[name].split(), "--no_promote", *flags], {}
    for label, folder in versions.items():
        checks = (folder / "seqlab/health").is_dir()
        seconds[f"First step{label}"], seconds[f"Short run{label}"] = clock(folder, *command, *["--no_check"] * checks)
        if checks:
            seconds[f"First step with the health check{label}"], _ = clock(folder, *command, to_the_end=False)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.startup", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="ASSIGNMENT", default=list(SHORT))
    parser.add_argument("--against", type=Path, metavar="PATH", help="another checkout, to time as well")
    parser.add_argument("--data", type=Path, metavar="COURSE", help="a folder with a data folder for each assignment")
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median of so many")
    args = parser.parse_args()
    if unknown := set(args.names) - SHORT.keys():
        parser.error(f"no assignment is called {unknown.pop()}")
    subprocess.run([sys.executable, "-m", "grader.datasets", *args.names], cwd=ROOT, check=True, stdout=sys.stderr)
    with tempfile.TemporaryDirectory() as temporary:
        versions = {"": installed(ROOT, Path(temporary, "this"))}
        if args.against:
            versions[", against"] = installed(args.against, Path(temporary, "other"))
        for name in args.names:
            ratios, imports = defaultdict(list), []
            for _ in range(args.rounds):
                imports.append(clock(ROOT, "-c", f"import torch; print({MARK!r}, flush=True)"))
                flags = ["--data", str(args.data.resolve() / name)] if args.data else []
                for column, seconds in one_round(name, versions, flags).items():
                    ratios[column].append(seconds / imports[-1][column.startswith("Short run")])
            if name == args.names[0]:
                print(
                    "| Assignment | `import torch`, and exit |",
                    " | ".join(ratios),
                    "|\n" + "|---" * (2 + len(ratios)) + "|",
                )
            figures = " | ".join(f"{statistics.median(each):.2f}" for each in ratios.values())
            imported, exited = map(statistics.median, zip(*imports, strict=True))
            print(f"| `{name}` | {imported:.2f} s, {exited:.2f} s | {figures} |", flush=True)


if __name__ == "__main__":
    main()
