"""The lists of names, read by the judge itself, and mistyped copies of them."""

import re
import string
import unicodedata
from pathlib import Path

import numpy as np

from seqlab.data import DataError, read_text

MAX_CLASSES, MAX_BYTES, MAX_LENGTH = 500, 20_000_000, 100
HEADER = r"(?i)(\w+ )?((last|family)[ _]?|sur)?names?:?"
NOT_CLASSES = ("readme", "license", "licence")


def lists_in(folder: Path) -> list[Path]:
    texts = (path for path in folder.glob("[!.]*") if path.suffix.lower() == ".txt")
    return sorted(path for path in texts if path.stem.lower() not in NOT_CLASSES)


def looks_like_names(folder: Path) -> bool:
    """Whether the folder holds several text files whose lines are a word or two, and no training split."""
    paths = lists_in(folder)
    if len(paths) < 2 or any(path.stem.lower() in ("train", "valid") or not path.is_file() for path in paths):
        return False
    lines: list[bytes] = []
    for path in paths[:20]:
        with path.open("rb") as file:
            lines += file.read(1000).splitlines()
    return sum(len(line.split()) <= 2 for line in lines if line.strip()) > 0.7 * sum(map(bool, map(bytes.strip, lines)))


def read_lists(folder: Path) -> dict[str, list[str]]:
    """Each class with its names. A name counts as often as it is listed."""
    paths = lists_in(folder)
    if len(paths) not in range(2, MAX_CLASSES + 1):
        raise DataError(f"{folder} must hold from 2 to {MAX_CLASSES} lists such as Irish.txt, and holds {len(paths)}")
    lists: dict[str, list[str]] = {}
    for path in paths:
        lists.setdefault(unicodedata.normalize("NFC", path.stem), []).extend(read_list(path))
    return lists


def read_list(path: Path) -> list[str]:
    if path.stat().st_size > MAX_BYTES:
        raise DataError(f"{path} is larger than {MAX_BYTES // 10**6} MB, the limit for a list of names")
    text = re.sub("[‘’]", "'", unicodedata.normalize("NFKC", read_text(path)))
    names: dict[int, str] = {}  # by line number
    seen = 0
    for number, line in enumerate(text.split("\n"), 1):
        name = line.strip(' \t,;"“”\ufeff')
        if len(name) > 1 and name.startswith("'") and name.endswith("'"):
            name = name[1:-1].strip()
        if any(character.isalpha() for character in name) and not name.startswith("#"):
            names[number], seen = name, seen + 1
            if seen <= 3 and re.fullmatch(HEADER, name):  # what stands above a header is a title
                names.clear()
    if not names:
        raise DataError(f"{path} holds no names: fill it or remove it")
    for number, name in names.items():
        if len(name) > MAX_LENGTH or re.search(r"\t|[,;]\S", name):
            raise DataError(f"{path}, line {number}: a line must hold one name, of at most {MAX_LENGTH} characters")
        if set(string.ascii_letters).isdisjoint(unicodedata.normalize("NFD", name)):
            raise DataError(f"{path}, line {number}: this name has no Latin letters: romanise it")
    return list(names.values())


def mistype(name: str, rng: np.random.Generator) -> str:
    """`name` with a letter after the first dropped, doubled, changed, or swapped with the next."""
    place = int(rng.integers(1, max(2, len(name))))
    before, letter, after = name[:place], name[place : place + 1], name[place + 1 :]
    other = string.ascii_lowercase[rng.integers(26)]
    endings = after, letter + letter + after, other + after, after[:1] + letter + after[1:]
    return before + endings[rng.integers(4)]
