"""How to tell a folder of names by its look, and how names get mistyped."""

import string
from pathlib import Path

import numpy as np

from seqlab.data.names import class_files


def looks_like_names(folder: Path) -> bool:
    """Whether the folder holds several text files whose lines are a word or two, and no training split."""
    paths = class_files(folder)
    if len(paths) < 2 or any(path.stem.lower() in ("train", "valid") for path in paths):
        return False
    lines: list[bytes] = []
    for path in paths[:20]:
        with path.open("rb") as file:
            lines += file.read(1000).splitlines()
    return sum(len(line.split()) <= 2 for line in lines if line.strip()) > 0.7 * sum(map(bool, map(bytes.strip, lines)))


def mistype(name: str, rng: np.random.Generator) -> str:
    """`name` with a letter after the first dropped, doubled, changed, or swapped with the next."""
    place = int(rng.integers(1, max(2, len(name))))
    before, letter, after = name[:place], name[place : place + 1], name[place + 1 :]
    other = string.ascii_lowercase[rng.integers(26)]
    endings = after, letter + letter + after, other + after, after[:1] + letter + after[1:]
    return before + endings[rng.integers(4)]
