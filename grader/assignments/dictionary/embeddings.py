"""Where pretrained word vectors come from: a sentence encoder, or a GloVe or word2vec text file."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from seqlab.data import DataError
from seqlab.data.dictionary import HUB_MODEL, Pair, Table, read_sentence_model

from ...datasets import Track

PREPARE = "python -m grader.assignments.dictionary.prepare"
MIN_COUNT = 3  # a word that heads no pair needs this many uses to get a vector
MAX_WIDTH = 4096
EVERYDAY_ROWS = 30_000  # a vector file lists its most common words first
EVERYDAY_PIECE = "[a-z]+"  # a tokenizer has a piece of its own for each common word
TOKENS_PER_BATCH = 1024

Vectors = dict[str, NDArray[np.float32]]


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


def word_vectors(source: Path | None, wanted: Collection[str], track: Track) -> Vectors:
    """Vectors for the wanted words that `source` knows, and for its everyday words, which queries will use."""
    if source is None:
        return _encode(HUB_MODEL, wanted, track)
    if not source.exists():
        raise DataError(f"there is no vector file or model folder {source}")
    return _encode(str(source), wanted, track) if source.is_dir() else read_vector_file(source, wanted)


def read_vector_file(path: Path, wanted: Collection[str]) -> Vectors:
    """A word and its numbers on each line, after word2vec's header if there is one. A word's first row counts."""
    vectors: Vectors = {}
    width = 0
    for row, (number, fields) in enumerate(_rows(path)):
        where = f"{path}, line {number}"
        if row == 0 and len(fields) == 2 and all(field.isdecimal() for field in fields):
            width = int(fields[1])
            continue
        width = width or len(fields) - 1
        if not 2 <= width <= MAX_WIDTH:
            raise DataError(f"{where}: expected a word and 2 to {MAX_WIDTH} numbers, with spaces between them")
        if len(fields) > width + 1 and not _is_number(fields[-width - 1]):
            continue  # some of GloVe's "words" hold spaces
        if len(fields) != width + 1:
            raise DataError(
                f"{where}: {fields[0][:40]!r} has {len(fields) - 1} numbers, but the first line calls for {width}"
            )
        word = fields[0].lower()
        if word not in vectors and (word in wanted or row < EVERYDAY_ROWS):
            vectors[word] = _numbers(fields[1:], where)
    if not vectors:
        raise DataError(f"{path} holds no word vectors")
    return vectors


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The number and the fields of each line that has any. The file may be larger than memory."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                if fields := [field for field in line.replace("\t", " ").rstrip("\n").split(" ") if field]:
                    yield number, fields
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text: unpack it, or save binary vectors as text") from None


def _is_number(text: str) -> bool:
    return re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text, re.IGNORECASE) is not None


def _numbers(fields: list[str], where: str) -> NDArray[np.float32]:
    try:
        numbers = np.array(fields, dtype=np.float64)
    except ValueError:
        culprit = next(field for field in fields if not _is_number(field))
        raise DataError(f"{where}: {culprit[:40]!r} is not a number such as -0.25") from None
    if not (np.abs(numbers) < 1e9).all():
        raise DataError(f"{where}: a number is infinite, too large or NaN")
    return numbers.astype(np.float32)


def _encode(name: str, wanted: Collection[str], track: Track) -> Vectors:
    """Each word is encoded alone, and the states of its pieces are averaged."""
    offline = f"name a copy of the model, or a GloVe or word2vec text file: {PREPARE} data/dictionary"
    tokenizer, model = read_sentence_model(name, f"{offline} --embeddings_path PATH")
    import torch

    everyday = [piece for piece in tokenizer.get_vocab() if re.fullmatch(EVERYDAY_PIECE, piece)]
    words = sorted({*wanted, *everyday})
    by_length = defaultdict(list)  # so that no batch needs padding
    for word, pieces in zip(words, tokenizer(words, truncation=True, max_length=32)["input_ids"], strict=True):
        by_length[len(pieces)].append((word, pieces))
    batches = [
        group[start : start + TOKENS_PER_BATCH // length]
        for length, group in by_length.items()
        for start in range(0, len(group), TOKENS_PER_BATCH // length)
    ]
    vectors: Vectors = {}
    with torch.inference_mode():
        for batch in track(batches, f"Encoding {len(words):,} words"):
            states = model(input_ids=torch.tensor([pieces for _, pieces in batch])).last_hidden_state
            pooled = torch.nn.functional.normalize(states.mean(1)).numpy()
            vectors.update(zip((word for word, _ in batch), pooled, strict=True))
    return vectors
