"""The built-in text: the State of the Union addresses spoken from 1961 to 2000, a paragraph a line."""

import json
from pathlib import Path

from grader.datasets import Track, write_text
from grader.datasets.addresses import addresses

LAST_YEAR = 2000  # that makes 1.1 million characters, as many as Tiny Shakespeare
TARGETS = {"nll": {"zero": 2.4, "full": 1.5}}  # a bigram, and the handout's recipe (benchmarks/targets.md)


def build(folder: Path, track: Track) -> None:
    chosen = [address for address in addresses() if address.year <= LAST_YEAR]
    texts = ["\n".join(address.paragraphs()) + "\n" for address in track(chosen, "Reading the addresses")]
    write_text(folder / "addresses.txt", "\n".join(texts))
    write_text(folder / "targets.json", json.dumps(TARGETS) + "\n")
