"""Time --infer on 100,000 different names, piped in and typed one by one, and a training step of each model."""

import argparse
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

from homework.common.cli import parse_arguments
from homework.names.data import read_classes
from homework.names.task import NamesTask

PIPED, TYPED = 100_000, 300
STEPS = [
    *(f"--batch_size {size}" for size in (1, 16, 128)),
    "--optimizer adam",
    "--optimizer adam --model lstm",
    *(f"--optimizer adam --model {model} --hidden_layer_size {size} --num_layers {layers}"
      for model in ("gru", "cnn") for size in (32, 128) for layers in (1, 2)),
    "--optimizer adam --model gru --hidden_layer_size 256",
]  # fmt: skip


def different_names(folder: Path, count: int) -> list[str]:
    """The start of one real name with the end of another, so that no answer can be used twice."""
    real, pick = [name for names in read_classes([folder]).values() for name in names], random.Random(0)
    made: dict[str, None] = {}
    while len(made) < count:
        start, end = pick.choices(real, k=2)
        made[start[: (len(start) + 1) // 2] + end[len(end) // 2 :]] = None
    return list(made)


def piped(command: list[str], names: list[str]) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, input="\n".join(names), capture_output=True, encoding="utf-8", check=True)
    assert done.stdout.count("\n") == len(names)
    return time.perf_counter() - started


def typed(command: list[str], names: list[str]) -> list[float]:
    """The wait for each answer after the first, which includes the start-up."""
    waits = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as child:
        assert child.stdin and child.stdout
        for name in names:
            started = time.perf_counter()
            print(name, file=child.stdin, flush=True)
            assert child.stdout.readline()
            waits.append(time.perf_counter() - started)
    return waits[1:]


def step_seconds(folder: Path, flags: str) -> float:
    """The median time to draw a batch and learn from it."""
    task = NamesTask(parse_arguments(NamesTask, ["--data", str(folder), "--device", "cpu", *flags.split()]))
    model = task.new_model()
    optimizer, batches, times = task.optimizer(model), task.batches(model), []
    for _ in range(50):
        started = time.perf_counter()
        task.step(model, optimizer, next(batches))
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.names", description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("data/names"), help="lists of names")
    parser.add_argument("--warm_start", metavar="DIR", help="a run to use in place of the graded weights")
    args = parser.parse_args()
    command = [sys.executable, "-m", "homework.names", "--infer"]
    command += ["--warm_start", args.warm_start] if args.warm_start else []
    names = different_names(args.folder, PIPED)
    waits = typed(command, names[:TYPED])
    start_up = piped(command, names[:1])
    beyond = piped(command, names) - start_up
    wait = statistics.median(waits)
    print(f"start-up: {start_up:.2f} s")
    print(f"{PIPED:,} names piped in: {beyond:.2f} s beyond start-up")
    print(f"one by one: median {1000 * wait:.2f} ms, worst {1000 * max(waits):.1f} ms")
    print(f"a piped name is {wait * PIPED / beyond:.0f} times as fast as a typed one")
    for flags in STEPS:
        print(f"a step with {flags}: {1000 * step_seconds(args.folder, flags):.1f} ms")


if __name__ == "__main__":
    main()
