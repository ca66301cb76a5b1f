"""Time evaluate_model against sorting, watch its memory, and time --infer."""

import argparse
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import psutil
import torch
import torch.nn.functional as F

from homework.dictionary import DefinitionModel, Example, evaluate_model, load_model
from homework.dictionary.examples import read_examples

DESCRIPTIONS = Path(__file__).with_suffix(".tok")
EXAMPLES, QUERIES = 200, 50


def by_sorting(model: DefinitionModel, examples: Sequence[Example], at_once: int) -> list[int]:
    """Sort the vocabulary for each example. All are encoded together, and `at_once` are scored together."""
    rows, units = {word: row for row, word in enumerate(model.head_words)}, F.normalize(model.head_vectors)
    queries = model.encode([example.description for example in examples])
    scores = (row for batch in queries.split(at_once) for row in batch @ units.T)
    orders = (row.argsort(descending=True) for row in scores)
    return [int((order == rows[head]).nonzero()) + 1 for order, (head, _) in zip(orders, examples, strict=True)]


def timed(function: Callable[[], list[int]], repeats: int) -> tuple[float, list[int]]:
    """The least time of several."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        ranks = function()
        times.append(time.perf_counter() - started)
    return min(times), ranks


def peak_megabytes(model: DefinitionModel, examples: Sequence[Example]) -> float:
    """The process's largest resident size while it evaluates, read every 5 ms."""
    process, sizes = psutil.Process(), []
    worker = threading.Thread(target=evaluate_model, args=(model, examples))
    worker.start()
    while worker.is_alive():
        sizes.append(process.memory_info().rss)
        worker.join(0.005)
    return max(sizes) / 1e6


def typed(descriptions: list[str], *flags: str) -> str:
    """Ask --infer one line at a time, as a person does."""
    command, times = [sys.executable, "-m", "homework.dictionary", "--infer", *flags], []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as child:
        assert child.stdin and child.stdout
        for description in descriptions:
            started = time.perf_counter()
            print(description, file=child.stdin, flush=True)
            assert child.stdout.readline().strip()
            times.append(time.perf_counter() - started)
    first, *later = times
    return f"first answer after {first:.1f} s, then {1e3 * statistics.median(later):.0f} ms (at most {1e3 * max(later):.0f})"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.dictionary", description=__doc__)
    parser.add_argument("--sentence_encoder", action="store_true", help="time --infer with it too")
    args = parser.parse_args()
    model, examples = load_model(), read_examples(DESCRIPTIONS)[:EXAMPLES]
    ours, ranks = timed(lambda: evaluate_model(model, examples).ranks, 5)
    print(f"evaluate_model, {len(examples)} examples and {len(model.head_words):,} words: {ours:.3f} s")
    for at_once in (1, 128):
        seconds, by_sort = timed(partial(by_sorting, model, examples, at_once), 2)
        same = sum(a == b for a, b in zip(ranks, by_sort, strict=True))
        print(
            f"sorting, scored {at_once} at a time: {seconds:.3f} s, {seconds / ours:.1f} times as long, {same} equal ranks"
        )
    for copies in (1, 100):
        print(f"peak memory for {copies * len(examples):,} examples: {peak_megabytes(model, examples * copies):.0f} MB")
    for flags in ([], ["--sentence_encoder"])[: 1 + args.sentence_encoder]:
        print(" ".join(["--infer", *flags]), typed([text for _, text in examples[: QUERIES + 1]], *flags), sep=": ")


if __name__ == "__main__":
    main()
