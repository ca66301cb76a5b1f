"""The built-in data: sentence pairs from our own grammar."""

import json
from pathlib import Path

from ...datasets import Track, write_text
from .grammar import Grammar
from .targets import TARGETS

TRAINING_PAIRS = 10_000
VALIDATION_PAIRS = 400
VALIDATION_WORDS = 6  # at least: a shorter sentence may well be in a real corpus that a model also learns from


def build(folder: Path, track: Track) -> None:
    """Write train.tsv and valid.tsv. No sentence of either language comes twice."""
    grammar = Grammar(seed=2017)
    seen: set[str] = set()

    def new_line(least_words: int) -> str:
        while True:
            spanish, english = grammar.pair()
            if spanish not in seen and english not in seen and len(english.split()) >= least_words:
                seen.update((spanish, english))
                return f"{english}\t{spanish}\n"

    write_text(folder / "valid.tsv", "".join(new_line(VALIDATION_WORDS) for _ in range(VALIDATION_PAIRS)))
    write_text(folder / "train.tsv", "".join(new_line(1) for _ in track(range(TRAINING_PAIRS), "Writing sentences")))
    write_text(folder / "targets.json", json.dumps(TARGETS) + "\n")
