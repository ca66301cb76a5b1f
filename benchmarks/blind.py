"""The grader on solutions that were written and marked from the sheets alone: python -m benchmarks.blind SET"""

import argparse
import difflib
import itertools
import json
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from grader import assignments
from grader.judge import grade
from grader.sandbox.launcher import Launcher
from grader.settings import Settings

from .measure import ROOT

SETS = Path(__file__).with_name("blind_sets")


@dataclass
class Outcome:
    name: str
    case: dict[str, Any]  # empty for a right solution
    score: float  # of its part, or of all parts for a right solution. A trained model's points count as earned
    out_of: float
    said: list[dict[str, str]]
    suspect: str
    lines: list[str]  # those that the flaw changes
    seconds: float

    @property
    def part(self) -> tuple[str, str]:
        return self.name.split()[0], self.case["part"]

    @property
    def error(self) -> float:
        return (self.score - self.case["fair"]) / self.out_of


def lay_out(name: str, files: dict[str, str], edits: list[list[str]], package: Path) -> list[str]:
    """Make the package, and return the places that the edits change."""
    others = shutil.ignore_patterns("__pycache__", "weights.th", "tcn.th", *{*assignments.available()} - {name})
    shutil.copytree(ROOT / "homework", package, ignore=others)
    for file, text in files.items():
        (package / file).write_text(text, encoding="utf-8")
    changed = []
    for file, old, new in edits:
        before = (package / file).read_text(encoding="utf-8")
        (package / file).write_text(after := before.replace(old, new), encoding="utf-8")
        for kind, _, _, start, end in difflib.SequenceMatcher(
            None, before.split("\n"), after.split("\n")
        ).get_opcodes():
            lines = range(start + 1, end + 1) if end > start else (start, start + 1)  # a gap has a line on each side
            changed += [f"homework/{file}:{line}" for line in lines if kind != "equal"]
    return changed


def outcomes(path: Path, launcher: Launcher, explain: bool, only: str) -> Iterator[Outcome]:
    name, written = path.stem, json.loads(path.read_bytes())
    cases = [(base, base, {}) for base in written["right"]] + [(c["id"], c["base"], c) for c in written["cases"]]
    for label, base, case in cases:
        if not label.startswith(only):
            continue
        with tempfile.TemporaryDirectory() as temporary:
            package, no_data = Path(temporary, "homework"), Path(temporary, "empty")
            no_data.mkdir()
            lines = lay_out(name, written["right"][base], case.get("edits", []), package)
            parts = (f"{name}.{case['part']}",) if case else ()
            settings = Settings((name,), data=no_data, parts=parts, explain=explain and case.get("kind") == "slip")
            started = time.monotonic()
            report = grade(package, launcher, settings)
        lost = [check for check in report.checks if check.share < 1 and "holds no data" not in check.message]
        told = {check.problem: check for check in reversed(lost) if check.status != "skipped"}.values()
        said = [{"check": c.name, "message": c.message, "cause": c.hint, "where": c.where} for c in told][::-1]
        score = round(report.max_score - sum((1 - check.share) * check.points for check in lost), 2)
        suspect = max((check.suspect for check in lost), default="")
        yield Outcome(
            f"{name} {label}", case, score, report.max_score, said, suspect, lines, time.monotonic() - started
        )


def summarise(results: list[Outcome], explain: bool) -> Iterator[str]:
    right = [each for each in results if not each.case]
    flawed, slips = ([each for each in results if each.case.get("kind") == kind] for kind in ("flawed", "slip"))
    yield f"Right solutions with full marks: {sum(each.score == each.out_of for each in right)} of {len(right)}"
    for name, some in (
        ("Flaws", [each for each in flawed if not each.case["real_size"]]),
        ("Flaws that show only at real sizes", [each for each in flawed if each.case["real_size"]]),
        ("One-line slips", slips),
    ):
        yield f"{name} that lose points: {sum(each.score < each.out_of for each in some)} of {len(some)}"
    for name, some in (("flawed solutions", flawed), ("one-line slips", slips)):
        if not some:
            continue
        apart, bias = (statistics.mean(way(each.error) for each in some) for way in (abs, float))
        yield f"Of {len(some)} {name}: {apart:.1%} of a part from the marks, {bias:+.1%} on balance"
        harsh = sum(each.case["small"] and each.score < each.out_of / 2 for each in some)
        yield f"  small slips that cost over half: {harsh}"
        pairs = [(a, b) for a, b in itertools.permutations(some, 2) if a.part == b.part]
        swapped = [a.score < b.score for a, b in pairs if a.case["fair"] - b.case["fair"] >= a.out_of / 4]
        yield f"  below one that was marked a quarter lower: {sum(swapped)} of {len(swapped)} pairs"
    told = [any(said["cause"] for said in each.said) for each in (*flawed, *slips) if each.case["mistakes"] == 1]
    yield f"Single mistakes that are given a cause: {sum(told)} of {len(told)}"
    if explain and slips:
        named = [each.suspect in each.lines for each in slips if each.suspect]
        yield f"--explain names a line for {len(named)} of {len(slips)} slips, and {sum(named)} of those are right"
        yield f"  median time: {statistics.median(each.seconds for each in slips):.1f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=sorted(path.name for path in SETS.iterdir()))
    parser.add_argument("-a", dest="assignments", action="append", help="only this assignment; repeatable")
    parser.add_argument("--only", default="", metavar="ID", help="only the solutions whose id starts with this")
    parser.add_argument("--explain", action="store_true", help="look for the line of each one-line slip")
    parser.add_argument("--details", type=Path, metavar="FILE", help="add each outcome to this file, as a line of JSON")
    args, results = parser.parse_args(), []
    with Launcher() as launcher:
        for path in sorted((SETS / args.set).glob("*.json")):
            for each in (
                outcomes(path, launcher, args.explain, args.only)
                if path.stem in (args.assignments or [path.stem])
                else ()
            ):
                results.append(each)
                fair = each.case.get("fair", each.out_of)
                print(
                    f"{each.name}: {each.score:g} of {each.out_of:g}, marked {fair:g} {each.suspect}", file=sys.stderr
                )
                if args.details:
                    with args.details.open("a", encoding="utf-8") as file:
                        print(json.dumps(asdict(each)), file=file)
    print(*summarise(results, args.explain), sep="\n")


if __name__ == "__main__":
    main()
