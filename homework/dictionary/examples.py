"""Examples, and the words of a text."""

import re
import unicodedata
from typing import NamedTuple


class Example(NamedTuple):
    head: str
    description: str


def words_of(text: str) -> list[str]:
    """The words of `text`, in lower case and without punctuation."""
    return re.findall(r"\w+(?:'\w+)*", unicodedata.normalize("NFC", text).lower().replace("’", "'"))
