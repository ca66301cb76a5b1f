"""A text to learn from: its files, its split, and its chunks."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch

from ..common.errors import UserError
from ..common.files import read_text
from .decoder import all_characters

PIECE = 256  # characters that are scored from one fresh state
MAX_PIECES = 1000
MIN_CHARACTERS = 100
MAX_BYTES = 500_000_000
MAX_VOCAB = 5000


def training_files(folder: Path) -> list[Path]:
    """train.txt if there is a valid.txt too, else all the .txt files, by name. A single file stands for itself."""
    if folder.is_file():
        return [folder]
    if _is_split(folder):
        return [folder / "train.txt"]
    files = [path for path in folder.iterdir() if path.suffix.lower() == ".txt" and not path.name.startswith(".")]
    if not files:
        raise UserError(f"there is no .txt file in {folder}")
    return sorted(files, key=lambda path: path.name)


def _is_split(folder: Path) -> bool:
    return (folder / "train.txt").is_file() and (folder / "valid.txt").is_file()


def _join(files: list[Path], name: Path) -> str:
    if sum(path.stat().st_size for path in files) > MAX_BYTES:
        raise UserError(f"{name} holds more than {MAX_BYTES // 10**6} MB of text: use a part of it")
    text = "".join(f"{body}\n" for path in files if (body := read_text(path).strip("\n")))
    if len(text) < MIN_CHARACTERS:
        raise UserError(f"{name} holds {len(text)} characters of text, and {MIN_CHARACTERS} is the least")
    return text


class Corpus:
    """One folder's text. The validation text is valid.txt beside a train.txt, and otherwise the last 10%."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if _is_split(folder):
            self.training, valid = (_join([folder / name], folder / name) for name in ("train.txt", "valid.txt"))
        else:
            text = _join(training_files(folder), folder)
            cut = len(text) * 9 // 10
            self.training, valid = text[:cut], text[cut:]
        starts = range(0, len(valid), PIECE)
        stride = math.ceil(len(starts) / MAX_PIECES)  # of a long text, evenly spaced pieces are enough
        self.pieces = [valid[start : start + PIECE] for start in starts[::stride]]


def count_characters(corpora: Sequence[Corpus]) -> Counter[str]:
    """How often each character occurs in the training texts."""
    return sum((Counter(corpus.training) for corpus in corpora), Counter())


def make_vocab(counts: Counter[str]) -> str:
    """all_characters, then the other characters that were counted."""
    vocab = all_characters + "".join(sorted(counts.keys() - set(all_characters)))
    if len(vocab) > MAX_VOCAB:
        raise UserError(f"the text has {len(counts):,} different characters, and a model may have {MAX_VOCAB:,}")
    return vocab


def chunks(corpora: Sequence[Corpus], chunk_len: int) -> Iterator[str]:
    """Training chunks of chunk_len + 1 characters, without end.

    Each pass cuts the texts at new places and shuffles the chunks, so all characters are seen equally often.
    """
    for corpus in corpora:
        if len(corpus.training) <= chunk_len:
            raise UserError(
                f"{corpus.folder} has {len(corpus.training)} characters to train on: --chunk_len must be below that"
            )
    while True:
        places = []  # rows of (which corpus, where in it)
        for which, corpus in enumerate(corpora):
            room = len(corpus.training) - chunk_len
            starts = torch.arange(int(torch.randint(min(chunk_len, room), ())), room, chunk_len)
            places.append(torch.stack([torch.full_like(starts, which), starts], 1))
        rows = torch.cat(places).numpy()
        for row in torch.randperm(len(rows)).numpy():
            which, start = rows[row]
            yield corpora[which].training[start : start + chunk_len + 1]
