"""Class grading: python -m benchmarks.batch {throughput, scale}. Both run the real commands. Linux and macOS only."""

import argparse
import csv
import os
import random
import shutil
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

BASELINE_ZIPS = 4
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


def measure(*arguments: object) -> Cost:
    start, before, cost = time.perf_counter(), sum(os.times()[2:4]), Cost(0, 0)
    command = psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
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


def throughput(folder: Path, students: int) -> None:
    """Everyone hands in the reference's code with an untrained TCN, which takes as long to score as a trained one."""
    from homework.models import TCN
    from seqlab import checkpoint

    others = [main.parent.name for main in Path("homework").glob("*/__main__.py")]
    package = shutil.copytree("homework", folder / "homework", ignore=shutil.ignore_patterns("__pycache__", *others))
    model = TCN(channels=64, dilations=(1, 2, 4, 8, 16))
    checkpoint.save(model, package / "tcn.th")
    one = shutil.make_archive(str(folder / "one"), "zip", folder, "homework")
    (folder / "zips").mkdir()
    for student in range(students):
        shutil.copyfile(one, folder / f"zips/s{student}.zip")
    measure("-m", "grader", one, "-a", "language", "--fail-under", 60)  # warms the disk's cache, and makes the data
    turns = [measure("-m", "grader", one, "-a", "language") for _ in range(min(students, BASELINE_ZIPS))]
    wall, cpu = (sum(getattr(turn, what) for turn in turns) / len(turns) for what in ("wall", "cpu"))
    ours = batch(folder)
    if {row["total"] for row in rows(folder / "out/grades.csv")} != {"60"}:
        raise SystemExit("every student should have all but the trained model's points")
    print(f"A TCN of {sum(each.numel() for each in model.parameters()):,} parameters, on the built-in data.\n")
    print("| Command | Zips | Seconds a student | CPU seconds a student | Throughput |\n|---|---|---|---|---|")
    print(f"| `python -m grader` on each in turn | {len(turns)} | {wall:.2f} | {cpu:.2f} | 1 |")
    each = ours.wall / students
    print(f"| `batch`, start to end | {students} | {each:.2f} | {ours.cpu / students:.2f} | {wall / each:.1f} |")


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
    parser.add_argument("what", choices=("throughput", "scale"))
    parser.add_argument("--students", type=int, help="else 50 for throughput; 2,000, and a tenth of that, for scale")
    parser.add_argument("--waive", action="store_true", help="for scale: waive every check, so that no code is run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        if args.what == "throughput":
            throughput(Path(temporary), args.students or 50)
        else:
            scale(Path(temporary), args.students or 2000, args.waive)


if __name__ == "__main__":
    main()
