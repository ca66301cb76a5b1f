"""Files of examples: on each line a head word, then the words that describe it."""

import re
from pathlib import Path
from typing import NamedTuple

from ..common.errors import UserError
from ..common.files import read_text

_WORD = re.compile(r"\w+(?:'\w+)*")
_LINE = re.compile(r"(?!\s*#)\W*(?P<head>\w+(?:['-]\w+)*)(?P<rest>.*)")


class Example(NamedTuple):
    head: str
    description: str


def words_of(text: str) -> list[str]:
    """The words of `text`, in lower case and without punctuation."""
    return _WORD.findall(_folded(text))


def _folded(text: str) -> str:
    return text.lower().replace("’", "'")


def read_examples(path: Path) -> list[Example]:
    """The examples of a file. A head word is removed from its own description, where it would give the answer away.

    Lines that begin with #, and lines with fewer than two words, are passed over.
    """
    examples = []
    for line in _folded(read_text(path)).split("\n"):
        if (match := _LINE.match(line)) and (words := _WORD.findall(match["rest"])):
            head = match["head"]
            examples.append(Example(head, " ".join(word for word in words if word != head)))
    if not examples:
        raise UserError(f"{path} has no line with a head word and a description, such as: fawn a young deer")
    return examples
