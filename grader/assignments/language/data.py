"""The validation text, read by the judge itself: a submission's utils.py is not trusted."""

from pathlib import Path

from seqlab.data import DataError
from seqlab.data.language import WINDOW, read_speech

from ...checking.next_character import Corpus

MAX_WINDOWS = 10_000


def read_windows(path: Path) -> Corpus:
    """The 250 characters from each sentence's start."""
    speech = read_speech(path)
    if len(speech) > MAX_WINDOWS:
        raise DataError(f"{path} has {len(speech):,} sentences, and the limit for validation is {MAX_WINDOWS:,}")
    return Corpus(speech.text, speech.starts, [WINDOW] * len(speech))
