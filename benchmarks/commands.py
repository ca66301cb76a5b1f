"""Every command that users call, on an input and on one ten times as large: python -m benchmarks.commands [WORD]...

The large input is the built-in data, and the small one is its first tenth. Training takes ten times the steps too.
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from .measure import ROOT, Cost, python

SCALES = (1, 10)
# The flag that sets the length of a run with the handout's settings, and its value on the small input.
TRAINING = {
    "language": ("--steps", 10),
    "names": ("--samples", 50),
    "acceptability": ("--epochs", 1),
    "charrnn": ("--n_epochs", 10),
    "translation": ("--steps", 5),
    "dictionary": ("--num_epochs", 0.1),
}
# The file that the lines come from, their column in it, and how many the small input has.
QUERIES = {
    "names": ("Irish.txt", 0, 1000),
    "acceptability": ("dev.tsv", 3, 1000),
    "charrnn": ("addresses.txt", 0, 5),
    "translation": ("train.tsv", 1, 100),
    "dictionary": ("valid.tok", 0, 100),
}
IMPORT_TORCH = "`import torch`"


@dataclass(frozen=True)
class Input:
    folder: Path  # to work in
    scale: int

    @property
    def data(self) -> Path:
        return self.folder / "given"

    def prepare(self) -> None:
        shutil.copytree(ROOT / "data", self.data, ignore=shutil.ignore_patterns("*index.npz", "README.md"))
        for path in self.data.rglob("*"):
            if path.suffix in (".txt", ".tsv", ".tok"):
                lines = path.read_bytes().splitlines(keepends=True)
                path.write_bytes(b"".join(lines[: 1 + len(lines) * self.scale // max(SCALES)]))
        shutil.copytree(ROOT / "homework", self.folder / "work/homework", ignore=shutil.ignore_patterns("__pycache__"))
        for number in range(20 * self.scale):
            (self.folder / f"work/homework/notes{number}.md").write_text(f"{number} " * 2000, encoding="utf-8")

    def train(self, name: str) -> Cost:
        flag, length = TRAINING[name]
        length *= 1 if flag in ("--epochs", "--num_epochs") else self.scale  # an epoch grows with the data
        module = "homework.train" if name == "language" else f"homework.{name}"
        return python("-m", module, flag, length, "--data", self.data, "--no_promote", "--log_dir", self.folder / "log")

    def evaluate(self, name: str) -> Cost:
        return python("-m", f"homework.{name}", "--evaluate", "--data", self.data)

    def infer(self, name: str) -> Cost:
        file, column, count = QUERIES[name]
        rows = filter(None, (ROOT / "data" / name / file).read_text(encoding="utf-8").splitlines())
        lines = islice(cycle(row.split("\t")[column][:200] for row in rows), count * self.scale)
        return python("-m", f"homework.{name}", "--infer", stdin="\n".join(lines))

    def sweep(self) -> Cost:
        rates = [0.01 * (1 + index) for index in range(2 * self.scale)]
        flags = "--samples", 20, "--data", self.data, "--log_dir", self.folder / "log"
        return python("-m", "homework.sweep", "names", "--learning_rate", *rates, *flags)

    def bundle(self) -> Cost:
        return python(ROOT / "bundle.py", "homework", "abc123", cwd=self.folder / "work")

    def zip(self) -> Cost:
        return python("-m", "zipfile", "-c", "plain.zip", "homework", cwd=self.folder / "work")

    def grade(self, submission: str) -> Cost:
        if not (self.folder / "work" / submission).exists():
            self.bundle()
        return python("-m", "grader", self.folder / "work" / submission, "--data", self.data)

    def split(self) -> Cost:
        return python("-m", "grader.staff", "data", "--from", self.data, "--out", self.folder / "course")

    def handout(self) -> Cost:
        return python("-m", "grader.staff", "handout", self.folder / "handout.zip", "--data", self.data)

    def batch(self) -> Cost:
        (download := self.folder / "download").mkdir()
        python(ROOT / "bundle.py", "homework", "one", "-a", "names", cwd=self.folder / "work")
        for number in range(self.scale):
            with_number = (self.folder / "work/one.zip").read_bytes() + bytes(number)  # no two hash alike
            (download / f"student{number}.zip").write_bytes(with_number)
        return python("-m", "grader.staff", "batch", download, "-a", "names", "--out", self.folder / "grades")


def commands() -> Iterator[tuple[str, Callable[[Input], Cost], str]]:
    """The name, the command and its baseline. Importing torch is a floor for whatever needs torch."""
    for name in TRAINING:
        yield f"{name}: train", partial(Input.train, name=name), IMPORT_TORCH
        if name in QUERIES:
            yield f"{name}: evaluate", partial(Input.evaluate, name=name), IMPORT_TORCH
            yield f"{name}: infer", partial(Input.infer, name=name), IMPORT_TORCH
    yield "sweep of 2 and 20 runs", Input.sweep, IMPORT_TORCH
    yield "bundle.py", Input.bundle, "`python -m zipfile`"
    yield "grade a folder of all six", partial(Input.grade, submission="homework"), IMPORT_TORCH
    yield "grade a zip of all six", partial(Input.grade, submission="abc123.zip"), IMPORT_TORCH
    yield "staff data", Input.split, IMPORT_TORCH
    yield "staff handout", Input.handout, IMPORT_TORCH
    yield "staff batch of 1 and 10", Input.batch, IMPORT_TORCH


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.commands", description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help="only the commands with one of these in their name")
    words = parser.parse_args().words or [""]
    chosen = [row for row in commands() if any(word in row[0] for word in words)]
    print("| Command | Small | Ten times as large | Baseline | Small over baseline |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary:
        inputs = [Input(Path(temporary, str(scale)), scale) for scale in SCALES]
        for each in inputs:
            each.prepare()
        for name, command, baseline in chosen:
            small, large = map(command, inputs)
            base = (python("-c", "import torch") if baseline == IMPORT_TORCH else inputs[0].zip()).seconds
            costs = " | ".join(f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB" for cost in (small, large))
            print(f"| {name} | {costs} | {baseline} {base:.2f} s | {small.seconds / base:.1f} |", flush=True)


if __name__ == "__main__":
    main()
