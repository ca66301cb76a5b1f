"""Reading a data folder: English<TAB>Spanish files, and pairs of line-aligned files such as talks.es and talks.en."""

import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

from ..common.errors import UserError
from ..common.files import read_text
from .data import Pair

MAX_BYTES = 500_000_000  # of one folder's files
MAX_VALIDATION = 5000  # sentences: the first so many are scored
SPANISH, ENGLISH = ("es", "spa", "spanish", "español"), ("en", "eng", "english", "inglés")

_VALIDATION = re.compile(r"(?<![a-z])(valid|validation|val|dev)(?![a-z])")
_NO_CORPUS = re.compile(r"[._~]|readme|licen[cs]e")
_SPANISH_LETTER = re.compile("[¿¡ñáéíóú]")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def corpus_files(folder: Path) -> list[Path]:
    """The files in `folder` that hold sentences."""
    if not folder.is_dir():
        raise UserError(f"{folder} is a file: give --data the folder that holds it")
    endings = {"txt", "tsv", *SPANISH, *ENGLISH}
    files = [path for path in sorted(folder.iterdir()) if path.is_file() and path.suffix[1:].lower() in endings]
    files = [path for path in files if not _NO_CORPUS.match(path.name.lower())]
    if not files:
        raise UserError(f"{folder} has no corpus: add English<TAB>Spanish lines as NAME.txt, or NAME.es and NAME.en")
    if sum(path.stat().st_size for path in files) > MAX_BYTES:
        raise UserError(f"the corpus in {folder} is larger than {MAX_BYTES // 10**6} MB: use a part of it")
    return files


def read_corpus(folder: Path) -> tuple[list[Pair], list[Pair]]:
    """The folder's pairs, not yet cleaned, and its validation pairs, which may be among them.

    Those are the files with "valid" or "dev" in their name, or else the Spanish sentences whose CRC-32 is
    0 modulo 100 (in a corpus too small to have any, the least remainder).
    Each Spanish sentence comes once, with its first English.
    """
    pairs: list[Pair] = []
    held_out: list[Pair] = []
    for path, found in _read_files(corpus_files(folder)):
        (held_out if _VALIDATION.search(path.name.lower()) else pairs).extend(found)
    candidates = [pair for pair in held_out or pairs if all(pair)]
    if not candidates:
        raise UserError(f"the corpus in {folder} is empty")
    if not held_out:
        remainders = [zlib.crc32(spanish.encode()) % 100 for spanish, _ in candidates]
        least = min(remainders)
        candidates = [pair for pair, remainder in zip(candidates, remainders, strict=True) if remainder == least]
    references: dict[str, str] = {}
    for spanish, english in candidates:
        references.setdefault(spanish, english)
    return pairs, list(references.items())[:MAX_VALIDATION]


def _read_files(files: list[Path]) -> Iterator[tuple[Path, list[Pair]]]:
    names = {tuple(re.split(r"([._ -])", path.name.lower())): path for path in files}
    partners = {
        path: names[other]
        for name, path in names.items()
        for at, word in enumerate(name)
        if word in SPANISH and (other := (*name[:at], ENGLISH[SPANISH.index(word)], *name[at + 1 :])) in names
    }
    for path in files:
        if path in partners:
            yield path, _read_aligned(path, partners[path])
        elif path not in partners.values():
            yield path, _read_tabbed(path)


def _read_aligned(spanish: Path, english: Path) -> list[Pair]:
    sides = [list(map(_sentence, read_text(path).removesuffix("\n").split("\n"))) for path in (spanish, english)]
    shorter, longer = sorted(sides, key=len)
    if any(longer[len(shorter) :]):  # blank lines hold the place of a sentence only if the files then agree
        sides = [[line for line in side if line] for side in sides]
        if len(sides[0]) != len(sides[1]):
            counts = f"{spanish} has {len(sides[0]):,} sentences and {english.name} has {len(sides[1]):,}"
            raise UserError(f"{counts}: line-aligned files must match line for line")
    return [pair for pair in zip(sides[0], sides[1], strict=False) if any(pair)]


def _read_tabbed(path: Path) -> list[Pair]:
    if path.suffix[1:].lower() in SPANISH + ENGLISH:
        raise UserError(f"{path} has no partner: line-aligned files come in twos, such as talks.es and talks.en")
    rows: list[Pair] = []
    without_tab = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        english, tab, rest = line.partition("\t")
        row = _sentence(rest.partition("\t")[0]), _sentence(english)
        if all(row) or (rows and tab and any(row)):
            rows.append(row)
        elif any(row) and not tab:
            without_tab.append(number)
    if without_tab:
        problem = f"line {without_tab[0]} of {path} has no tab"
        if len(without_tab) > sum(map(all, rows)):
            raise UserError(f"{problem}: each line must be English<TAB>Spanish")
        print(f"warning: {problem}: skipped {len(without_tab):,} such", file=sys.stderr)
    second, first = (cell.lower() for cell in rows[0]) if rows else ("", "")
    if first in SPANISH and second in ENGLISH:  # a header, which puts the columns the other way round
        return [(spanish, english) for english, spanish in rows[1:]]
    if first in ENGLISH and second in SPANISH:
        return rows[1:]
    in_second, in_first = (sum(bool(_SPANISH_LETTER.search(row[side])) for row in rows[:1000]) for side in (0, 1))
    if in_first > 2 * in_second + 2:
        raise UserError(f"{path} seems to have the Spanish first: if so, give it a first line Spanish<TAB>English")
    return rows


def _sentence(cell: str) -> str:
    """Without a spreadsheet's quoting, or a lone quote at either end. A quote never joins two lines or cells."""
    cell = cell.strip()
    if cell.count('"') == 1:
        cell = cell.strip('"')
    elif quoted := _QUOTED.fullmatch(cell):
        cell = quoted[1].replace('""', '"')
    return " ".join(cell.replace("’", "'").split())
