"""From a save to the result of one part, under --watch and in a cold run: python -m benchmarks.watch. Linux only."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psutil

from grader import assignments

from .measure import ROOT, python, timed

MARKER = "# BEGIN SOLUTION"


@contextmanager
def watching(package: Path, arguments: list[str]) -> Iterator[tuple[psutil.Process, Callable[[list[Path]], None]]]:
    """The command's process, and a function that changes the solution blocks of some files and waits for the result."""
    command, environment = (
        [sys.executable, "-m", "grader", *arguments, "--watch"],
        os.environ | {"PYTHONPATH": str(ROOT)},
    )
    with subprocess.Popen(
        command, cwd=package.parent, env=environment, stdout=subprocess.PIPE, encoding="utf-8"
    ) as process:

        def save(files: list[Path]) -> None:
            for file in files:
                source = file.read_text(encoding="utf-8")
                old, new = (f"pass  {MARKER}", MARKER) if f"pass  {MARKER}" in source else (MARKER, f"pass  {MARKER}")
                file.write_text(source.replace(old, new), encoding="utf-8")
            assert process.stdout
            next(line for line in process.stdout if "Save a file" in line)

        try:
            save([])
            yield psutil.Process(process.pid), save
        finally:
            process.terminate()


def main() -> None:
    ratios = []
    with tempfile.TemporaryDirectory() as temporary:
        package = Path(shutil.copytree(ROOT / "homework", Path(temporary, "homework")))
        package.with_name("data").symlink_to(ROOT / "data")
        for assignment in assignments.load_all():
            folder = package if assignment.flat else package / assignment.name
            for part in (part for part in assignment.parts if not part.targets):
                files = [folder / part.code[0].partition(":")[0]]
                arguments = [str(files[0]), "-a", assignment.name, "-k", part.name]
                cold = python("-m", "grader", *arguments, cwd=package.parent).seconds
                with watching(package, arguments) as (_, save):
                    warm = timed(partial(save, files), repeats=3)[0]
                ratios.append(cold / warm)
                print(f"{assignment.name}.{part.name}: {cold:.2f} s cold, {warm:.2f} s watched", flush=True)
        print(f"median: {statistics.median(ratios):.1f} times as fast")
        with watching(package, ["homework", "-k", "log_likelihood", "-a", "language"]) as (process, save):
            for count in range(1, 201):
                save([package / "language.py"])
                if count in (10, 200):
                    memory = sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
                    print(f"after {count} saves: {memory / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
