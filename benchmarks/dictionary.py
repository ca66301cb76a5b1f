"""Time evaluate_model against sorting, watch its memory, and time --infer."""

import argparse
import random
import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import psutil
import torch
import torch.nn.functional as F

from homework.dictionary import DefinitionModel, Example, evaluate_model, load_model
from seqlab import word_search
from seqlab.data.dictionary import BUILT_IN, TRAINING, read_pairs

from .measure import timed, typed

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


def compare_overlaps(model: DefinitionModel) -> None:
    """The mean reciprocal rank of --infer for each weight of the shared wording. It uses 1.

    People describe a word in their own words, or half remember its definition: here, with one word left out.
    """
    definitions, rng = read_pairs(BUILT_IN / TRAINING), random.Random(0)
    search, recalled = word_search.Search(model, definitions), []
    for head, text in rng.sample([pair for pair in definitions if pair.description.count(" ") > 1], 300):
        words = text.split()
        del words[rng.randrange(len(words))]
        recalled.append((head, " ".join(words)))
    for title, pairs in (("own words", read_pairs(DESCRIPTIONS)), ("half remembered", recalled)):
        heads, texts = zip(*(pair for pair in pairs if pair[0] in search.rows), strict=True)
        rows = torch.tensor([search.rows[head] for head in heads])[:, None]
        cosines, overlaps = word_search.Search(model).scores(texts), torch.stack([*map(search.overlap, texts)])
        mixes = {weight: cosines + weight * overlaps for weight in (0, 0.25, 0.5, 1, 2)}
        ranks = {weight: (scores >= scores.gather(1, rows)).sum(1) for weight, scores in mixes.items()}
        print(title, *(f"{weight}: {(1 / own).mean():.3f}" for weight, own in ranks.items()), sep="  ")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.dictionary", description=__doc__)
    parser.add_argument("--sentence_encoder", action="store_true", help="time --infer with it too")
    parser.add_argument("--overlap", action="store_true", help="only compare the settings of --infer's search")
    args = parser.parse_args()
    if args.overlap:
        return compare_overlaps(load_model())
    model, examples = load_model(), [Example(*pair) for pair in read_pairs(DESCRIPTIONS)[:EXAMPLES]]
    ours, ranks = timed(lambda: evaluate_model(model, examples).ranks, 5)
    print(f"evaluate_model, {len(examples)} examples and {len(model.head_words):,} words: {ours:.3f} s")
    for at_once in (1, 128):
        seconds, by_sort = timed(partial(by_sorting, model, examples, at_once), 3)
        same = sum(a == b for a, b in zip(ranks, by_sort, strict=True))
        print(f"sorting, {at_once} scored at a time: {seconds / ours:.1f} times as long, {same} equal ranks")
    for copies in (1, 10, 100, 300):
        print(f"peak memory for {copies * len(examples):,} examples: {peak_megabytes(model, examples * copies):.0f} MB")
    for flags in ([], ["--best"], ["--sentence_encoder"])[: 2 + args.sentence_encoder]:
        print(
            " ".join(["--infer", *flags]),
            typed("dictionary", [text for _, text in examples[: QUERIES + 1]], *flags),
            sep=": ",
        )


if __name__ == "__main__":
    main()
