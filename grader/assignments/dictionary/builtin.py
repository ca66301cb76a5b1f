"""The built-in data: WordNet's definitions, and a pretrained vector for each word."""

import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...datasets import DataError, Track, write_text
from . import wordnet
from .embeddings import word_vectors
from .pairs import TRAINING, Pair, parse_line
from .table import TABLE, Table

HELD_OUT = 100  # one definition in so many
MIN_COUNT = 3  # a word that heads no pair needs this many uses to get a vector


def build(folder: Path, track: Track, source: Path | None = None) -> None:
    """Write train.tok, valid.tok and vectors.npz."""
    pairs, tagged = write_definitions(folder)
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


def make_table(pairs: Sequence[Pair], counts: Counter[str], source: Path | None, track: Track) -> Table:
    """The table for these pairs, centred, with entries of mean square 1. Each use of a word adds to its count."""
    heads = {pair.head for pair in pairs}
    counts = counts + Counter(word for text in {pair.description for pair in pairs} for word in text.split())
    found = word_vectors(source, heads | {word for word, count in counts.items() if count >= MIN_COUNT}, track)
    words = sorted(found, key=lambda word: (word not in heads, word))
    known_heads = len(heads & found.keys())
    if known_heads < 2:
        raise DataError(f"{source or 'the model'} has vectors for {known_heads} of the head words: ranking needs two")
    vectors = np.stack([found[word] for word in words])
    vectors -= vectors[:known_heads].mean(0, dtype=np.float64)
    vectors /= vectors.std() or 1
    return Table(words, vectors.astype(np.float16), np.array([counts[word] for word in words], np.int32), known_heads)
