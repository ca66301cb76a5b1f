"""Files of pairs: on each line a head word, then the words that describe it."""

import re
from pathlib import Path
from typing import NamedTuple

from seqlab.data import DataError, read_text

TRAINING = "train.tok"
EVALUATION = ("concept_descriptions.tok", "valid.tok")  # the first of them that a folder has

_HEAD = re.compile(r"\w+(?:['-]\w+)*")
_WORD = re.compile(r"\w+(?:'\w+)*")


class Pair(NamedTuple):
    head: str
    description: str  # words in lower case with single spaces between, and never the head word


def parse_line(line: str) -> Pair | None:
    """None for a comment, or a line that describes nothing."""
    line = line.lower().replace("’", "'")
    head = _HEAD.search(line)
    if not head or line.lstrip().startswith("#") or not (words := _WORD.findall(line, head.end())):
        return None
    return Pair(head[0], " ".join(word for word in words if word != head[0]))


def read_pairs(path: Path) -> list[Pair]:
    pairs = [pair for pair in map(parse_line, read_text(path).split("\n")) if pair]
    if not pairs:
        raise DataError(f"{path} has no line with a head word and a description, such as: fawn a young deer")
    return pairs
