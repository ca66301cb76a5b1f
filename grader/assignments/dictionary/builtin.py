"""The built-in data: WordNet's definitions, and a pretrained vector for each word."""

import json
import zlib
from collections import Counter
from pathlib import Path

from ...datasets import Track, write_text
from . import wordnet
from .embeddings import make_table
from .pairs import TRAINING, Pair, parse_line
from .table import TABLE

HELD_OUT = 100  # one definition in so many
TARGETS = {"median_rank": {"zero": 18_000, "full": 600}}  # see benchmarks/targets.md


def build(folder: Path, track: Track, source: Path | None = None) -> None:
    """Write train.tok, valid.tok, targets.json and vectors.npz."""
    pairs, tagged = write_definitions(folder)
    write_text(folder / "targets.json", json.dumps(TARGETS) + "\n")
    make_table(pairs, tagged, source, track).save(folder / TABLE)


def write_definitions(folder: Path) -> tuple[list[Pair], Counter[str]]:
    """Split by definition: synonyms share theirs, so a split by line would leak."""
    definitions, tagged = wordnet.definitions()
    pairs, training, held_out = [], list[str](), list[str]()
    for word, definition in definitions:
        line, whole = f"{word} {definition}\n", parse_line(f"_ {definition}")
        if whole and (pair := parse_line(line)) and pair.description:
            pairs.append(pair)
            (training if zlib.crc32(whole.description.encode()) % HELD_OUT else held_out).append(line)
    write_text(folder / TRAINING, "".join(training))
    write_text(folder / "valid.tok", "".join(held_out))
    return pairs, tagged
