"""The built-in data: WordNet's definitions, and a pretrained vector for each word."""

import json
import zlib
from collections import Counter
from pathlib import Path

from seqlab.data.dictionary import TABLE, TRAINING, Pair, pair_of

from ...datasets import Track, write_text
from . import wordnet
from .embeddings import make_table
from .targets import TARGETS

HELD_OUT = 100  # one definition in so many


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
        if (pair := pair_of(word, definition)).description:
            pairs.append(pair)
            whole = pair_of("_", definition).description
            (training if zlib.crc32(whole.encode()) % HELD_OUT else held_out).append(f"{word} {definition}\n")
    write_text(folder / TRAINING, "".join(training))
    write_text(folder / "valid.tok", "".join(held_out))
    return pairs, tagged
