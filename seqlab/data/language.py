"""The language assignment's text: 28 characters, in windows that begin where sentences do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import DataError, read_text

WINDOW = 250  # characters in an example


@dataclass(frozen=True)
class Speech:
    """A cleaned text. Item i is the window at the start of sentence i, which wraps round at the text's end."""

    text: str
    starts: list[int]

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: int) -> str:
        window = self.text[self.starts[index] : self.starts[index] + WINDOW]
        return window + self.text[: WINDOW - len(window)]

    def __iter__(self) -> Iterator[str]:
        return (self[index] for index in range(len(self)))


def clean(text: str) -> str:
    """Lower-case letters, with one space or one period between words. White space and dashes part words."""
    kept = re.sub("[^a-z .]", "", re.sub(r"[\s\u200b–—]|--", " ", text.lower()))
    return re.sub(r" ?\.[ .]*", ".", re.sub("  +", " ", kept))


def read_speech(path: Path) -> Speech:
    text = clean(read_text(path)).strip()
    starts = [0, *(period.end() for period in re.finditer(r"\.", text))][:-1]
    if not starts:
        raise DataError(f"{path} holds no sentence: it needs letters from a to z, ending in a period")
    if len(text) < WINDOW:
        raise DataError(f"{path} is too short: {len(text)} characters once cleaned, and {WINDOW} needed")
    return Speech(text, starts)
