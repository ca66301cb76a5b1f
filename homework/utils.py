"""The language assignment's alphabet and data."""

import re
import string
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import Dataset

vocab = string.ascii_lowercase + " ."


def indices(s: str) -> Tensor:
    """The position in `vocab` of each character: (len(s),)."""
    if other := re.search(f"[^{vocab}]", s):
        raise ValueError(
            f"{other[0]!r} (at position {other.start()}) is not in the vocabulary: a to z, space and period"
        )
    return torch.tensor(list(map(vocab.index, s)), dtype=torch.long)


def one_hot(s: str) -> Tensor:
    """A column for each character, with 1 in that character's row and 0 elsewhere: (28, len(s))."""
    return (indices(s) == torch.arange(len(vocab))[:, None]).float()


def clean(text: str) -> str:
    """Lower-case `text`, drop what is outside `vocab`, and leave one space or one period between words."""
    text = re.sub(r"[\s\u200b–—]|--", " ", text.lower())
    text = re.sub(f"[^{vocab}]", "", text)
    return re.sub("[ .]+", lambda gap: "." if "." in gap[0] else " ", text)


class SpeechDataset(Dataset[Any]):
    """An item for each sentence of a text file, passed through `transform` if there is one.

    The item is the `max_len` characters from the sentence's start, wrapping round at the end of the
    text. With `max_len=None` it is the sentence, period included.
    """

    def __init__(
        self, dataset_path: str | Path, transform: Callable[[str], Any] | None = None, max_len: int | None = 250
    ) -> None:
        text = clean(unicodedata.normalize("NFC", Path(dataset_path).read_text(encoding="utf-8"))).strip()
        if "." not in text or len(text) < (max_len or 0):
            raise ValueError(f"{dataset_path} holds no sentence, or is too short for max_len={max_len}")
        ends = [period.end() for period in re.finditer(r"\.", text)]
        starts = [0, *ends[:-1]]
        self.transform = transform
        self.data = text + text[: max_len or 0]
        self.range = list(zip(starts, ends if max_len is None else [start + max_len for start in starts], strict=True))

    def __len__(self) -> int:
        return len(self.range)

    def __getitem__(self, index: int) -> Any:
        start, end = self.range[index]
        return self.transform(self.data[start:end]) if self.transform else self.data[start:end]
