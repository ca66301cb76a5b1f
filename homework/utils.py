"""The language assignment's alphabet and data."""

import re
import string
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from .common.errors import UserError
from .common.files import read_text

vocab = string.ascii_lowercase + " ."

_OUTSIDE_VOCAB = re.compile(f"[^{vocab}]")
_INDEX_OF_BYTE = np.array([vocab.find(chr(byte)) for byte in range(128)])


def indices(s: str) -> Tensor:
    """The position in `vocab` of each character: (len(s),)."""
    if stranger := _OUTSIDE_VOCAB.search(s):
        raise UserError(
            f"{stranger[0]!r} (at position {stranger.start()}) is not in the vocabulary: a to z, space and period"
        )
    return torch.from_numpy(_INDEX_OF_BYTE[np.frombuffer(s.encode("ascii"), np.uint8)])


def one_hot(s: str) -> Tensor:
    """A column for each character, with 1 in that character's row and 0 elsewhere: (28, len(s))."""
    return (indices(s) == torch.arange(len(vocab))[:, None]).float()


def clean(text: str) -> str:
    """Lower-case `text`, drop what is outside `vocab`, and leave one space or one period between words."""
    text = re.sub(" {2,}", " ", _OUTSIDE_VOCAB.sub("", text.lower()))
    return re.sub(r" ?\.[ .]*", ".", text)


class SpeechDataset(Dataset[Any]):
    """An item for each sentence of a text file, passed through `transform` if there is one.

    The item is the `max_len` characters from the sentence's start, wrapping round at the end of the
    text. With `max_len=None` it is the sentence, period included.
    """

    def __init__(
        self, dataset_path: str | Path, transform: Callable[[str], Any] | None = None, max_len: int | None = 250
    ) -> None:
        text = clean(read_text(dataset_path))
        if "." not in text:
            raise UserError(f"{dataset_path} holds no sentence: it needs letters from a to z, ending in a period")
        if max_len is not None and len(text) < max_len:
            raise UserError(f"{dataset_path} is too short: {len(text)} characters once cleaned, and {max_len} needed")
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
