"""Class grading: python -m benchmarks.batch {throughput, load, scale}. All run the real commands. Linux only."""

import argparse
import csv
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from grader import assignments
from grader.settings import usable_cores

from .cohort import MIX, make_class
from .measure import ROOT, python

TIMED_OF_A_KIND = 5  # at least, when zips are graded in turn
COPIES_EVERY = 50  # one student in so many hands in most of another's code
CHEAPEST = '[language]\ngiven = ["sample_random", "beam_search", "tcn", "training"]\n'
LIKELIHOOD = """def log_likelihood(model, text):
    columns = model.predict_all(text)
    return sum(float(columns["abcdefghijklmnopqrstuvwxyz .".index(c), i]) for i, c in enumerate(text))
"""


@dataclass
class Cost:
    wall: float
    cpu: float  # seconds, of the command and all that it started
    own_megabytes: float = 0  # peak RSS
    all_megabytes: float = 0


def measure(*arguments: object, cwd: Path = ROOT) -> Cost:
    start, before, cost = time.perf_counter(), sum(os.times()[2:4]), Cost(0, 0)
    command = psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, cwd=cwd)
    while True:
        with suppress(psutil.Error):
            sizes = [each.memory_info().rss / 1e6 for each in [command, *command.children(recursive=True)]]
            cost.own_megabytes = max(cost.own_megabytes, sizes[0])
            cost.all_megabytes = max(cost.all_megabytes, sum(sizes))
        with suppress(psutil.TimeoutExpired):
            if command.wait(0.5):
                raise SystemExit(f"failed: {' '.join(map(str, arguments))}")
            cost.wall, cost.cpu = time.perf_counter() - start, sum(os.times()[2:4]) - before
            return cost


def batch(folder: Path, *options: object) -> Cost:
    return measure("-m", "grader.staff", "batch", folder / "zips", "--out", folder / "out", "-a", "language", *options)


def rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def graded(zips: Path, name: str, out: Path) -> list[object]:
    return [
        "-m",
        "grader.staff",
        "batch",
        zips,
        "--out",
        out,
        "-a",
        name,
        "--data",
        zips.with_name("course") / "hidden",
    ]


def in_turn(zips: Path, name: str, checkout: Path) -> float:
    """Seconds a student, for `python -m grader` on each zip. Of a common kind of student, only some are timed."""
    total = 0.0
    for kind in MIX:
        files = sorted(zips.glob(f"{kind}-*"))
        sample = files[:: max(1, len(files) // TIMED_OF_A_KIND)]
        options = ["-a", name, "--data", zips.with_name("course") / "hidden"]
        total += len(files) * statistics.mean(
            measure("-m", "grader", each, *options, cwd=checkout).wall for each in sample
        )
    return total / len(list(zips.iterdir()))


def scores(out: Path) -> dict[str, dict[str, str]]:
    return {row["id"]: {title: row[title] for title in row if "." in title} for row in rows(out / "grades.csv")}


def throughput(zips: Path, name: str, folder: Path, turns: list[Path], others: list[Path]) -> None:
    def show(command: str, seconds: float, remark: str) -> None:
        print(f"| {name} | {command} | {seconds:.2f} | {seconds / torch:.2f} | {remark} |", flush=True)

    students = len(list(zips.iterdir()))
    torch = statistics.median(python("-c", "import torch").seconds for _ in range(5))
    ours = measure(*graded(zips, name, folder / name))
    show("batch", ours.wall / students, f"{ours.cpu / students:.2f} CPU seconds, {ours.all_megabytes:.0f} MB")
    for number, checkout in enumerate(others):
        theirs = measure(*graded(zips, name, out := folder / f"{name}-{number}"), cwd=checkout)
        same = sum(row == scores(folder / name)[student] for student, row in scores(out).items())
        show(f"batch in {checkout}", theirs.wall / students, f"{theirs.wall / ours.wall:.1f} times; {same} same scores")
    for checkout in turns:
        seconds = in_turn(zips, name, checkout)
        show(f"in turn in {checkout}", seconds, f"{seconds * students / ours.wall:.1f} times")


def under_load(zips: Path, name: str, folder: Path) -> None:
    """Beside a busy loop on each core, a run is killed half way through the class, and started again."""
    idle, loaded = folder / name, folder / f"{name}-loaded"
    measure(*graded(zips, name, idle))
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(usable_cores())]
    try:
        with subprocess.Popen(
            [sys.executable, *map(str, graded(zips, name, loaded))], stdout=subprocess.DEVNULL
        ) as run:
            while run.poll() is None and len(list(loaded.glob(".cache/traits/*"))) < len(list(zips.iterdir())) / 2:
                time.sleep(0.5)
            if run.poll() is not None:
                raise SystemExit("the run ended before it was killed")
            run.kill()
        rest = measure(*graded(zips, name, loaded))
    finally:
        for loop in busy:
            loop.kill()
    same = (idle / "grades.csv").read_bytes() == (loaded / "grades.csv").read_bytes()
    print(f"{name}: the second half took {rest.wall:.0f} s. grades.csv is {'the same' if same else 'DIFFERENT'}.")


def functions(seed: int) -> list[str]:
    """About 120 lines of random code. A third of its functions are among a few that the whole class draws on."""

    def expression(rng: random.Random, depth: int) -> str:
        if not depth:
            return rng.choice(["x", "y", "x[0]", "y.T", str(rng.randrange(9))])
        form = rng.choice(["{} + {}", "({} - {})", "{} * {}", "max({}, {})", "x[{}:{}]", "y.sum({}, dim={})"])
        return form.format(expression(rng, depth - 1), expression(rng, rng.randrange(depth)))

    mine = random.Random(seed)
    sources = [random.Random(f"idiom {number}") for number in mine.sample(range(12), 4)] + [mine] * 8
    return ["def f(x, y):\n" + "".join(f"    x = {expression(rng, 2)}\n" for _ in range(9)) for rng in sources]


def scale(folder: Path, students: int, waive: bool) -> None:
    """Only the cheapest part is graded, so that whatever grows faster than the class has nowhere to hide."""
    (folder / "course.toml").write_text(CHEAPEST, encoding="utf-8")
    checks = assignments.load("language").parts[0].checks if waive else []
    options = ["--settings", folder / "course.toml", *(f"--waive=log_likelihood.{check.name}" for check in checks)]
    print("| Students | CPU seconds a student | Again, with nothing to grade | The run's own MB | All processes' MB "
          "| Planted copies found | Other pairs |\n|---|---|---|---|---|---|---|")  # fmt: skip
    for count in (students // 10, students):
        home = folder / str(count)
        (home / "zips").mkdir(parents=True)
        planted = {count - 1 - original: original for original in range(0, count // 2, COPIES_EVERY // 2)}
        for student in range(count):
            code = functions(planted.get(student, student))[:10] + functions(student)[10:]
            files = {"language.py": LIKELIHOOD, "models.py": "class LanguageModel: pass", "more.py": "".join(code)}
            with zipfile.ZipFile(home / f"zips/s{student}.zip", "w") as archive:
                for name, text in files.items():
                    archive.writestr(f"homework/{name}", text)
        first, again = (batch(home, *options) for _ in range(2))
        if [row["total"] for row in rows(home / "out/grades.csv")] != ["10"] * count:
            raise SystemExit("every student should have full marks")
        found = {frozenset((row["student"], row["other"])) for row in rows(home / "out/similar.csv")}
        copies = {frozenset(f"s{student}" for student in pair) for pair in planted.items()}
        cpu = f"{first.cpu / count:.3f} | {again.cpu / count:.4f}"
        memory = f"{max(first.own_megabytes, again.own_megabytes):.0f} | {first.all_megabytes:.0f}"
        pairs = f"{len(found & copies)} of {len(copies)} | {len(found - copies)}"
        print(f"| {count:,} | {cpu} | {memory} | {pairs} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("what", choices=("throughput", "load", "scale"))
    add("-a", nargs="+", default=["language"], choices=assignments.available(), help="not for scale")
    add("--students", type=int, help="else 200; for scale 2,000, and a tenth of that")
    add("--work", type=Path, help="keep the data and the classes here, for the next run")
    add("--out", type=Path, help="keep the grades here")
    add("--in-turn", type=Path, nargs="*", default=[ROOT], metavar="CHECKOUT", help="whose grader to time on each zip")
    add("--against", type=Path, nargs="*", default=[], metavar="CHECKOUT", help="whose batch to time and compare too")
    add("--waive", action="store_true", help="for scale: waive every check, so that no code is run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work, folder = ((each or Path(temporary)).resolve() for each in (args.work, args.out))
        if args.what == "scale":
            return scale(folder, args.students or 2000, args.waive)
        if not (work / "course").exists():
            python("-m", "grader.staff", "data", "--out", work / "course")
        classes = {name: make_class(name, args.students or 200, work) for name in args.a}
        if args.what == "throughput":
            print("| Assignment | Command | Seconds a student | Times `import torch` | |\n|---|---|---|---|---|")
        for name, zips in classes.items():
            if args.what == "load":
                under_load(zips, name, folder)
            else:
                throughput(zips, name, folder, args.in_turn, args.against)


if __name__ == "__main__":
    main()
