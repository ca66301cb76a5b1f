"""Labelled sentences, and their words. Nothing here is left for you to write."""

import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

_CLITIC = re.compile(r"(?<=\w)(n't|'(?:s|m|d|re|ve|ll))\b")
_TOKEN = re.compile(r"'(?:s|m|d|re|ve|ll)\b|\w+(?:[-']\w+|[.,:]\d+)*|[^\w\s]")
_DOUBLE_QUOTES = re.compile(r"[\"“”]|``|''")


class Example(NamedTuple):
    sentence: str
    label: int  # 1 if it is grammatical, else 0


def tokenize(sentence: str) -> list[str]:
    """The lower-cased words, contractions and punctuation: "I can't." gives ["i", "ca", "n't", "."].

    Double quotation marks are dropped. Text that is already split in this way is left as it is.
    """
    text = unicodedata.normalize("NFC", sentence.lower()).replace("’", "'")
    return _TOKEN.findall(_CLITIC.sub(r" \1", _DOUBLE_QUOTES.sub(" ", text)).replace("cannot", "can not"))


def read_split(folder: str | Path, split: str) -> list[Example]:
    """The examples of the split "train" or "dev" in a data folder, in the order of their files and lines."""
    from seqlab.data import acceptability  # only here: the graded code must run without seqlab

    return [Example(*row) for row in acceptability.read_split(folder, split)]
