"""Decoding speed, and memory against corpus size: python -m benchmarks.translation COURSE/translation"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from resource import RUSAGE_SELF, getrusage

import psutil
import torch

from homework.translation import BOS, EOS, Translator, padding_mask
from homework.translation import __main__ as script
from homework.translation.translator import length_limit
from seqlab.data.translation import read_pairs, read_validation
from tuned.translation import load_model

from .measure import timed


@torch.no_grad()
def greedy_without_cache(model: Translator, tokens: list[int]) -> list[int]:
    """The usual first version: encode one sentence once, and run the decoder on the whole prefix for each token."""
    source, target = torch.tensor([tokens]), [BOS]
    memory, mask = model.encode(source), padding_mask(source)
    while len(target) <= length_limit(tokens):
        best = int(model.logits(model.decode(torch.tensor([target]), memory, mask)[0, -1]).argmax())
        if best == EOS:
            break
        target.append(best)
    return target[1:]


def reported(label: str, decode: Callable[[], list[list[int]]], repeats: int) -> tuple[float, list[list[int]]]:
    seconds, targets = timed(decode, repeats)
    print(f"{label:<40}{seconds:6.2f} s {len(targets) / seconds:6.0f} sentences a second")
    return seconds, targets


def decoding(folder: Path) -> None:
    model = load_model()
    sources = [model.tokenizer.encode_source(spanish) for spanish, _ in read_validation(folder)]
    reported(f"beam of {model.config['beam_size']}, batched, with the cache", lambda: model.search(sources), 1)
    model.config["beam_size"] = 1
    fast, batched = reported("greedy, batched, with the cache", lambda: model.search(sources), 3)
    slow, single = reported(
        "greedy, one at a time, without it", lambda: [greedy_without_cache(model, s) for s in sources], 1
    )
    same = sum(a == b for a, b in zip(batched, single, strict=True))
    print(f"{slow / fast:.1f} times as fast, with the same output for {same:,} of {len(sources):,} sentences")


def memory(folder: Path, copies: int) -> None:
    """What the process grows by, from the files to the first batch. Each copy of a sentence is numbered."""
    process = psutil.Process()
    with tempfile.TemporaryDirectory() as scratch:
        with Path(scratch, "corpus.txt").open("w", encoding="utf-8") as file:
            file.writelines(f"{en} {copy}\t{es} {copy}\n" for copy in range(copies) for es, en in read_pairs(folder))
        before = process.memory_info().rss
        settings = script.Settings(data=[scratch], device="cpu")
        pairs = script.training_pairs(settings)
        examples = script.encode(pairs, script.starting_model(settings, pairs).tokenizer)
        batches = script.batches(examples, 1000, "cpu")
        next(batches)
    held, peak = process.memory_info().rss - before, 1024 * getrusage(RUSAGE_SELF).ru_maxrss - before
    print(f"{len(examples):,} pairs: {held / len(examples):.0f} bytes each, and {peak / len(examples):.0f} at the peak")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--memory", type=int, nargs="?", const=10, help="measure memory at this many times the corpus")
    args = parser.parse_args()
    if args.memory:
        memory(args.folder, args.memory)
    else:
        decoding(args.folder)
