"""Running text for the character RNN: its files, its split, its vocabulary and its chunks."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from . import DataError, read_text

PIECE = 256  # characters that are scored from one fresh state
MAX_PIECES = 1000
UNKNOWN_NLL = 10.0  # of a character outside a vocabulary: far above a blind guess, so leaving it out never pays
MIN_CHARACTERS = 100
MAX_BYTES = 500_000_000
MAX_VOCAB = 5000

NOTICE = re.compile(r"(readme|licen[cs]e|credits|_about)\.txt", re.I)
NO_BREAK_SPACE = re.compile("[\u00a0\u2007\u202f]")
TRAILING_SPACE = re.compile(r"(?<![ \t])[ \t]+$", re.M)
GUTENBERG = re.compile(r"^\*\*\* ?(START|END) OF TH\w+ PROJECT GUTENBERG[^*]{0,500}\*\*\*", re.M)


def text_files(folder: Path) -> list[Path]:
    """The folder's .txt files by name, but for a README or a licence. A single file stands for itself."""
    if folder.is_file():
        return [folder]
    texts = [path for path in folder.glob("[!.]*") if path.suffix.lower() == ".txt" and not path.is_dir()]
    return sorted((path for path in texts if not NOTICE.fullmatch(path.name)), key=lambda path: path.name)


def read_book(path: Path) -> str:
    """A file's text without what an editor doesn't show, ending in one line break.

    Of a Project Gutenberg file it is only the book: the licence at its end would be the validation text.
    """
    text = read_text(path)
    if "\0" in text:  # UTF-16 without a BOM passes for UTF-8
        raise DataError(f"{path} is not UTF-8 text (it has zero bytes): save it again as UTF-8")
    text = TRAILING_SPACE.sub("", NO_BREAK_SPACE.sub(" ", text))
    marks = {mark[1]: mark for mark in GUTENBERG.finditer(text)}
    if len(marks) == 2 and marks["START"].end() < marks["END"].start():
        text = text[marks["START"].end() : marks["END"].start()]
    return f"{body}\n" if (body := text.strip("\n")) else ""


def _join(files: list[Path], name: Path) -> str:
    if sum(path.stat().st_size for path in files) > MAX_BYTES:
        raise DataError(f"{name} holds more than {MAX_BYTES // 10**6} MB of text: use a part of it")
    text = "".join(map(read_book, files))
    if len(text) < MIN_CHARACTERS:
        raise DataError(f"{name} holds {len(text)} characters of text, and needs at least {MIN_CHARACTERS}")
    return text


class Corpus:
    """One folder's text. The validation text is valid.txt beside a train.txt, and otherwise the last 10%."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.training_files = folder, text_files(folder)
        if not self.training_files:
            raise DataError(f"there is no .txt file of text in {folder}")
        named = {path.name.lower(): path for path in self.training_files}
        self._valid = named.get("valid.txt") if "train.txt" in named else None
        if self._valid:
            self.training_files = [named["train.txt"]]

    @cached_property
    def _whole(self) -> tuple[str, str]:
        text = _join(self.training_files, self.training_files[0] if self._valid else self.folder)
        cut = len(text) if self._valid else len(text) * 9 // 10
        return text[:cut], text[cut:]

    @property
    def training(self) -> str:
        return self._whole[0]

    @cached_property
    def pieces(self) -> list[str]:
        """The validation text in pieces of 256 characters: all of them, or at most 1,000, evenly spaced."""
        text = _join([self._valid], self._valid) if self._valid else self._whole[1]
        starts = range(0, len(text), PIECE)
        return [text[start : start + PIECE] for start in starts[:: math.ceil(len(starts) / MAX_PIECES)]]


def count_characters(corpora: Sequence[Corpus]) -> Counter[str]:
    """How often each character occurs in the training texts."""
    return sum((Counter(corpus.training) for corpus in corpora), Counter())


def make_vocab(usual: str, counts: Counter[str]) -> str:
    """The `usual` characters, then the others that were counted."""
    vocab = usual + "".join(sorted(counts.keys() - set(usual)))
    if len(vocab) > MAX_VOCAB:
        raise DataError(f"the text has {len(counts):,} different characters, and a model may have {MAX_VOCAB:,}")
    return vocab


def known(text: str, vocab: Sequence[str]) -> str:
    """`text` without the characters that are not in `vocab`."""
    return text.translate(dict.fromkeys(map(ord, set(text) - set(vocab))))


def unknown(text: str, vocab: Sequence[str]) -> str:
    """For a message: a few of the characters of `text` that are not in `vocab`."""
    characters = sorted(set(text) - set(vocab))
    return ", ".join(map(repr, characters[:5])) + (", ..." if len(characters) > 5 else "")


def chunks(corpora: Sequence[Corpus], chunk_len: int) -> Iterator[str]:
    """Training chunks of chunk_len + 1 characters, without end, drawn with numpy's global generator.

    Each pass cuts the texts at new places and shuffles the chunks, so all characters are seen equally often.
    """
    for corpus in corpora:
        if len(corpus.training) <= chunk_len:
            raise DataError(
                f"{corpus.folder} has {len(corpus.training)} characters to train on: --chunk_len must be below that"
            )
    while True:
        places = []  # rows of (which corpus, where in it)
        for which, corpus in enumerate(corpora):
            room = len(corpus.training) - chunk_len
            starts = np.arange(np.random.randint(min(chunk_len, room)), room, chunk_len)
            places.append(np.stack([np.full_like(starts, which), starts], 1))
        for which, start in np.random.permutation(np.concatenate(places)):
            yield corpora[which].training[start : start + chunk_len + 1]
