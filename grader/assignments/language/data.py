"""The validation text, cleaned by the judge itself: a submission's utils.py is not trusted."""

import re
from pathlib import Path

from seqlab.data import DataError, read_text

from ...checking.next_character import Corpus
from .toys import VOCAB

WINDOW = 250
MAX_WINDOWS = 10_000


def clean(text: str) -> str:
    kept = re.sub(f"[^{VOCAB}]", "", text.lower())
    return re.sub("[ .]+", lambda run: "." if "." in run[0] else " ", kept)


def read_windows(path: Path) -> Corpus:
    """The 250 characters from each sentence's start."""
    text = clean(read_text(path))
    starts = [0, *(period.end() for period in re.finditer(r"\.", text))][:-1]
    if not starts:
        raise DataError(f"{path} holds no sentence: it needs letters from a to z, ending in a period")
    if len(text) < WINDOW:
        raise DataError(f"{path} is too short: {len(text)} characters once cleaned, and {WINDOW} needed")
    if len(starts) > MAX_WINDOWS:
        raise DataError(f"{path} has {len(starts):,} sentences, and the limit for validation is {MAX_WINDOWS:,}")
    return Corpus(text, starts, [WINDOW] * len(starts))
