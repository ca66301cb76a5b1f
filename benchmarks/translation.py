"""Decoding speed, and memory against corpus size: python -m benchmarks.translation COURSE/translation"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import psutil
import torch

from homework.common.cli import parse_arguments
from homework.translation import BOS, EOS, Translator, load_model, padding_mask
from homework.translation.corpus import read_corpus
from homework.translation.task import TranslationTask
from homework.translation.translator import length_limit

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
    sources = [model.tokenizer.encode_source(spanish) for spanish, _ in read_corpus(folder)[1]]
    reported(f"beam of {model.config['beam_size']}, batched, with the cache", lambda: model.search(sources), 1)
    model.config["beam_size"] = 1
    fast, batched = reported("greedy, batched, with the cache", lambda: model.search(sources), 3)
    slow, single = reported(
        "greedy, one at a time, without it", lambda: [greedy_without_cache(model, s) for s in sources], 1
    )
    same = sum(a == b for a, b in zip(batched, single, strict=True))
    print(f"{slow / fast:.1f} times as fast, with the same output for {same:,} of {len(sources):,} sentences")


def memory(folder: Path, copies: list[int]) -> None:
    """What the process grows by, from the files to the first batch. Each copy's sentences are numbered."""
    pairs, model = read_corpus(folder)[0], load_model()
    before, runs = psutil.Process().memory_info().rss, []
    for count in copies:
        with tempfile.TemporaryDirectory() as scratch:
            with Path(scratch, "corpus.txt").open("w", encoding="utf-8") as file:
                file.writelines(f"{en} {copy}\t{es} {copy}\n" for copy in range(count) for es, en in pairs)
            task = TranslationTask(parse_arguments(TranslationTask, ["--data", scratch, "--device", "cpu"]))
            runs.append(task.batches(model))  # kept, so that the next run can't reuse its memory
            next(runs[-1])
        after = psutil.Process().memory_info().rss
        print(f"{count * len(pairs):,} pairs: {(after - before) / 1e6:.0f} MB")
        before = after


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--memory", action="store_true", help="measure memory at 1 and 10 times the corpus instead")
    args = parser.parse_args()
    if args.memory:
        memory(args.folder, [1, 10])
    else:
        decoding(args.folder)
