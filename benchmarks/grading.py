"""Grading beside `python -c "import torch"`: python -m benchmarks.grading [--data DIR] [--all]. Linux only."""

import argparse
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from grader.judge import grade
from grader.sandbox.launcher import Launcher
from grader.settings import Settings

from .measure import ROOT, python, timed

SLOW_SEARCH = """
def beam_search(model, beam_size, n_results=10, max_length=100, average_log_likelihood=False):
    beam, done = [(0, "")], []
    for length in range(1, max_length + 1):
        live = []
        for text in [prefix + character for _, prefix in beam for character in vocab]:
            score = log_likelihood(model, text) / (length if average_log_likelihood else 1)
            (done if text[-1] == "." or length == max_length else live).append((score, text))
        beam = sorted(live)[-beam_size:]
    return [text for _, text in sorted(done)[-n_results:]]
"""


def peak_megabytes(*arguments: object) -> float:
    """Of all its processes together, with shared pages counted once (PSS). Measuring it slows the command."""
    peak = 0
    quiet = subprocess.DEVNULL
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=quiet, stderr=quiet) as command:
        root = psutil.Process(command.pid)
        while command.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_full_info().pss for each in [root, *root.children(recursive=True)]))
            time.sleep(0.02)
    return peak / 1e6


def beside_torch(name: str, *arguments: object) -> None:
    pairs = [(python("-m", "grader", *arguments).seconds, python("-c", "import torch").seconds) for _ in range(3)]
    ours, torch = map(statistics.median, zip(*pairs, strict=True))
    memory = peak_megabytes("-m", "grader", *arguments)
    print(f"{name}: {ours:.2f} s, {ours / torch:.1f} times importing torch ({torch:.2f} s); {memory:.0f} MB")


def confinement() -> None:
    times: dict[tuple[str, ...], list[float]] = {Settings.kernel: [], (): []}
    with Launcher() as launcher:
        for kernel in list(times) * 4:
            settings = Settings(("language",), kernel=kernel)
            times[kernel].append(timed(partial(grade, Path("homework"), launcher, settings))[0])
    confined, free = (statistics.median(each[1:]) for each in times.values())
    print(f"with torch imported: {confined:.2f} s confined, {free:.2f} s not ({confined / free - 1:+.1%})")


def bombs(folder: Path) -> None:
    with zipfile.ZipFile(folder / "10 GB.zip", "w") as archive:  # only the listing is read, so only it need be true
        for number in range(10):
            archive.writestr(f"homework/{number}/language.py", bytes(1_000_000))
            archive.infolist()[-1].file_size = 1_000_000_000
    with zipfile.ZipFile(folder / "one.zip", "w") as archive:
        archive.writestr("homework/language.py", b"")
    data = (folder / "one.zip").read_bytes()
    start, end = data.index(b"PK\x01\x02"), data.index(b"PK\x05\x06")
    tail = struct.pack("<4s4H2IH", b"PK\x05\x06", 0, 0, 65535, 65535, (end - start) * 10**6, start, 0)
    (folder / "a million entries.zip").write_bytes(data[:start] + data[start:end] * 10**6 + tail)
    for name in ("10 GB.zip", "a million entries.zip"):
        command = "-m", "grader", folder / name
        print(f"refusing {name}: {python(*command, status=2).seconds:.2f} s, {peak_megabytes(*command):.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="another folder of language data to time too")
    parser.add_argument("--all", action="store_true", help="time all six assignments together too")
    args = parser.parse_args()
    beside_torch("language", "homework", "-a", "language")
    if args.data:
        beside_torch("language on --data", "homework", "-a", "language", "--data", args.data)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        with (shutil.copytree(Path("homework"), folder / "slow") / "language.py").open("a", encoding="utf-8") as file:
            file.write(SLOW_SEARCH)
        beside_torch("language, log_likelihood for each candidate", folder / "slow", "-a", "language")
        print(f"--help: {python('-m', 'grader', '--help').seconds:.2f} s")
        print(f"bundle.py: {python(ROOT / 'bundle.py', ROOT / 'homework', 'a', cwd=folder).seconds:.2f} s")
        bombs(folder)
    confinement()
    if args.all:
        beside_torch("all six", "homework")


if __name__ == "__main__":
    main()
