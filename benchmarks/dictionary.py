"""Time evaluate_model against sorting, watch its memory, and time --infer: python -m benchmarks.dictionary"""

import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import psutil
import torch.nn.functional as F

from homework.dictionary import DefinitionModel, Example, evaluate_model, load_model
from seqlab.data.dictionary import read_pairs

from .measure import python, timed, typed

DESCRIPTIONS = Path(__file__).with_suffix(".tok")
EXAMPLES, QUERIES = 200, 50


def by_sorting(model: DefinitionModel, examples: Sequence[Example], at_once: int) -> list[int]:
    """Sort the vocabulary for each example. All are encoded together, and `at_once` are scored together."""
    rows, units = {word: row for row, word in enumerate(model.head_words)}, F.normalize(model.head_vectors)
    queries = model.encode([example.description for example in examples])
    scores = (row for batch in queries.split(at_once) for row in batch @ units.T)
    orders = (row.argsort(descending=True) for row in scores)
    return [int((order == rows[head]).nonzero()) + 1 for order, (head, _) in zip(orders, examples, strict=True)]


def peak_megabytes(model: DefinitionModel, examples: Sequence[Example]) -> float:
    """The process's largest resident size while it evaluates, read every 5 ms."""
    process, sizes = psutil.Process(), []
    worker = threading.Thread(target=evaluate_model, args=(model, examples))
    worker.start()
    while worker.is_alive():
        sizes.append(process.memory_info().rss)
        worker.join(0.005)
    return max(sizes) / 1e6


def main() -> None:
    model, examples = load_model(), [Example(*pair) for pair in read_pairs(DESCRIPTIONS)[:EXAMPLES]]
    ours, ranks = timed(lambda: evaluate_model(model, examples).ranks, 5)
    print(f"evaluate_model, {len(examples)} examples and {len(model.head_words):,} words: {ours:.3f} s")
    for at_once in (1, 128):
        seconds, by_sort = timed(partial(by_sorting, model, examples, at_once), 3)
        same = sum(a == b for a, b in zip(ranks, by_sort, strict=True))
        print(f"sorting, {at_once} scored at a time: {seconds / ours:.1f} times as long, {same} equal ranks")
    for copies in (1, 100):
        print(f"peak memory for {copies * len(examples):,} examples: {peak_megabytes(model, examples * copies):.0f} MB")
    queries = [text for _, text in examples[: QUERIES + 1]]
    python("-m", "homework.dictionary", "--infer", "--best", stdin=queries[0])  # builds its index, once
    for flags in ([], ["--best"]):
        print(f"{' '.join(['--infer', *flags])}: {typed('dictionary', queries, *flags)}")


if __name__ == "__main__":
    main()
