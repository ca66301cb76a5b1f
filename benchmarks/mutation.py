"""Mutation testing with the grader as the only test: python -m benchmarks.mutation [ASSIGNMENT]... (see accuracy.md)"""

import argparse
import json
import random
import shutil
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.progress import track

from grader import assignments
from grader.judge import grade
from grader.results import CheckResult
from grader.sandbox.launcher import Launcher
from grader.settings import Settings
from grader.staff.assignment_setup import CHECKOUT, load_setup

from .mutants import Mutant, mutants_of

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

SURVIVORS = Path(__file__).with_name("survivors")
TIME_FACTOR = 0.2  # 3 to 8 s of CPU for a part, which needs 1 s at most
COLUMNS = {
    "wrong": "Caught: wrong answer",
    "raised": "Caught: exception",
    "limit": "Caught: limit",
    "same": "Same behaviour",
    "choice": "Valid choice",
    "missed": "Missed",
}


class Examiner:
    """Grades a package without data, so that the shipped weights, which fit no other model, catch nothing."""

    def __init__(self, name: str, package: Path, launcher: Launcher) -> None:
        self.name, self.package, self.launcher = name, package, launcher
        (no_data := package.with_name("empty")).mkdir()
        self.settings = Settings((name,), data=no_data, time_factor=TIME_FACTOR, cores=1, kernel=("rlimits",))
        self.checks = self.results(set())
        self.need_data = {key for key, check in self.checks.items() if "holds no data" in check.message}
        if lost := self.losses(self.need_data):
            raise SystemExit(f"the reference fails {name}'s check {lost[0].name}: {lost[0].message}")

    def results(self, waived: set[str]) -> dict[str, CheckResult]:
        [graded] = grade(self.package, self.launcher, replace(self.settings, waived=tuple(waived))).assignments
        return {f"{self.name}.{part.name}.{check.name}": check for part in graded.parts for check in part.checks}

    def losses(self, waived: set[str]) -> list[CheckResult]:
        return [check for check in self.results(waived | self.need_data).values() if check.share < 1]

    def verdict(self, mutant: Mutant, every_part: bool) -> str:
        """How it was caught, or "" if it survived. Its own part goes first."""
        own = {key for key in self.checks if key.split(".")[1] == mutant.part}
        original = mutant.path.read_bytes()
        mutant.path.write_text(mutant.source, encoding="utf-8")
        lost = self.losses(self.checks.keys() - own) or (self.losses(own) if every_part else [])
        mutant.path.write_bytes(original)
        if errors := [check for check in lost if check.status == "error"]:
            print(f"The grader broke on {mutant.name}: {errors[0].message}", file=sys.stderr)
        if errors or not lost:
            return ""
        return {"": "wrong", "time": "limit", "limit": "limit"}.get(lost[0].cause, "raised")


def excuses(name: str) -> dict[str, str]:
    """Each survivor that was read and found right, with its kind: "same" or "choice"."""
    kinds = tomllib.loads((SURVIVORS / f"{name}.toml").read_text(encoding="utf-8"))
    return {mutant: kind for kind, reasons in kinds.items() for listed in reasons.values() for mutant in listed}


def examine(name: str, launcher: Launcher, sample: int | None, progress: Path | None) -> Counter[str]:
    caught = dict(map(json.loads, progress.read_bytes().splitlines())) if progress and progress.exists() else {}
    setup, excused, counts = load_setup(name), excuses(name), Counter[str]()
    with tempfile.TemporaryDirectory() as temporary:
        unused = shutil.ignore_patterns("__pycache__", Path(setup.weights).name, *{*assignments.available()} - {name})
        package = shutil.copytree(CHECKOUT / "homework", Path(temporary, "homework"), ignore=unused)
        examiner, mutants = Examiner(name, package, launcher), list(mutants_of(setup, package))
        random.Random(0).shuffle(mutants)
        for mutant in track(mutants[:sample], name, console=Console(stderr=True), transient=True):
            key = f"{mutant.path.relative_to(package)}:{mutant.line} {mutant.name}"
            verdict = caught.get(key) or examiner.verdict(mutant, every_part=mutant.name not in excused)
            if verdict and progress and key not in caught:
                with progress.open("a", encoding="utf-8") as file:
                    print(json.dumps([key, verdict]), file=file)
            if verdict and mutant.name in excused:
                print(f"Listed as right, but it loses points: {key}", file=sys.stderr)
            if not verdict and mutant.name not in excused:
                print(f"Missed: {key}", file=sys.stderr)
            counts[verdict or excused.get(mutant.name, "missed")] += 1
    return counts


def row(name: str, counts: Counter[str]) -> str:
    caught = counts["wrong"] + counts["raised"] + counts["limit"]
    share = f"{caught / max(1, caught + counts['missed']):.1%}"
    return f"| {name} | {counts.total()} | {' | '.join(str(counts[key]) for key in COLUMNS)} | {share} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assignments", nargs="*", help="all of them by default")
    parser.add_argument("--sample", type=int, metavar="N", help="a seeded sample of N mutants from each assignment")
    parser.add_argument("--progress", type=Path, metavar="FILE", help="note caught mutants here, and skip those noted")
    args = parser.parse_args()
    if unknown := set(args.assignments) - set(assignments.available()):
        parser.error(f"there is no assignment {min(unknown)}: choose from {', '.join(assignments.available())}")
    print(f"| Assignment | Mutants | {' | '.join(COLUMNS.values())} | Caught, of the wrong ones |")
    print("|---" * (len(COLUMNS) + 3) + "|")
    total = Counter[str]()
    with Launcher() as launcher:
        for assignment in assignments.load_all(args.assignments):
            total += (counts := examine(assignment.name, launcher, args.sample, args.progress))
            print(row(assignment.name, counts), flush=True)
    print(row("all", total))


if __name__ == "__main__":
    main()
