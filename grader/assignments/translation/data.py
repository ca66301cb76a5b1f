"""The validation pairs, read and split by the judge itself: a submission's corpus.py is not trusted."""

import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from seqlab.data import DataError, read_text

MAX_BYTES = 500_000_000
MAX_VALIDATION = 5000
ENGLISH_OF = {"es": "en", "spa": "eng", "spanish": "english", "español": "inglés"}
LANGUAGES = {*ENGLISH_OF, *ENGLISH_OF.values()}

Pair = tuple[str, str]  # (Spanish, English)


def recognises(folder: Path) -> bool:
    """Whether it holds two line-aligned files of sentences, or a file of two or three columns of words."""
    for path, partner in corpus_files(folder).items():
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            rows = [line.split("\t") for line in file.read(4000).splitlines() if line.strip()]
        if partner:  # lists of surnames come as Spanish.txt and English.txt too
            fitting = [row for row in rows if " " in row[0].strip()]
        else:
            fitting = [row for row in rows if len(row) in (2, 3) and all(re.search("[a-z]", cell) for cell in row[:2])]
        if 2 * len(fitting) > len(rows):
            return True
    return False


def read_validation(folder: Path) -> list[Pair]:
    """The distinct Spanish sentences of the validation files, or else those that the hash picks, with references."""
    sources = corpus_files(folder)
    if not sources:
        raise DataError(f"{folder} has no corpus: add English<TAB>Spanish lines as NAME.txt, or NAME.es and NAME.en")
    if sum(path.stat().st_size for both in sources.items() for path in both if path) > MAX_BYTES:
        raise DataError(f"the corpus in {folder} is larger than {MAX_BYTES // 10**6} MB: use a part of it")
    named = [path for path in sources if {"valid", "validation", "val", "dev"} & {*re.split("[^a-z]", _name(path))}]
    by_remainder: dict[int, dict[str, str]] = {}
    for path in named or sources:
        for spanish, english in read_pairs(path, sources[path]):
            remainder = 0 if named else zlib.crc32(spanish.encode()) % 100
            by_remainder.setdefault(remainder, {}).setdefault(spanish, english)
    if not by_remainder:
        raise DataError(f"the corpus in {folder} is empty")
    return list(by_remainder[min(by_remainder)].items())[:MAX_VALIDATION]


def read_pairs(path: Path, partner: Path | None) -> list[Pair]:
    """The pairs, of one entry of corpus_files, that have both sides."""
    return [pair for pair in (_aligned(path, partner) if partner else _tabbed(path)) if all(pair)]


def _name(path: Path) -> str:
    return path.name.lower()


def corpus_files(folder: Path) -> dict[Path, Path | None]:
    """Each tabbed file, and each Spanish file with its English one."""
    files = {
        _name(path): path
        for path in sorted(folder.iterdir())
        if path.is_file() and path.suffix[1:].lower() in {"txt", "tsv", *LANGUAGES}
        if not _name(path).startswith((".", "_", "~", "readme", "license", "licence"))
    }
    sources: dict[Path, Path | None] = dict.fromkeys(files.values())
    for name, path in files.items():
        for word in re.finditer(r"[^._ -]+", name):
            if (
                word[0] in ENGLISH_OF
                and (other := name[: word.start()] + ENGLISH_OF[word[0]] + name[word.end() :]) in files
            ):
                sources[path] = files[other]
    return {path: partner for path, partner in sources.items() if path not in sources.values()}


def _aligned(spanish: Path, english: Path) -> Iterator[Pair]:
    left, right = ([*map(_tidy, read_text(path).removesuffix("\n").split("\n"))] for path in (spanish, english))
    if any(left[len(right) :] + right[len(left) :]):
        left, right = [*filter(None, left)], [*filter(None, right)]
        if len(left) != len(right):
            counts = f"{spanish} has {len(left):,} sentences and {english.name} has {len(right):,}"
            raise DataError(f"{counts}: line-aligned files must match line for line")
    return zip(left, right, strict=False)


def _tabbed(path: Path) -> list[Pair]:
    if path.suffix[1:].lower() in LANGUAGES:
        raise DataError(f"{path} has no partner: line-aligned files come in twos, such as talks.es and talks.en")
    lines = [[*map(_tidy, line.split("\t", 2)[:2])] for line in read_text(path).split("\n")]
    rows = [cells for cells in lines if len(cells) == 2 and all(cells)]
    untabbed = [number for number, cells in enumerate(lines, 1) if len(cells) == 1 and cells[0]]
    if len(untabbed) > len(rows):
        raise DataError(f"line {untabbed[0]} of {path} has no tab: each line must be English<TAB>Spanish")
    header = [cell.lower() for cell in rows[0]] if rows else []
    if header and {*header} <= LANGUAGES and (header[0] in ENGLISH_OF) != (header[1] in ENGLISH_OF):
        rows = [row[::-1] if header[0] in ENGLISH_OF else row for row in rows[1:]]
    elif _accented(rows, 0) > 2 * _accented(rows, 1) + 2:
        raise DataError(f"{path} seems to have the Spanish first: if so, give it a first line Spanish<TAB>English")
    return [(spanish, english) for english, spanish in rows]


def _accented(rows: list[list[str]], column: int) -> int:
    return sum(not set("¿¡ñáéíóú").isdisjoint(row[column]) for row in rows[:1000])


def _tidy(cell: str) -> str:
    cell = " ".join(cell.replace("’", "'").split())
    if cell.count('"') == 1:
        return cell.strip('" ')
    is_quoted = cell.startswith('"') and cell.endswith('"') and '"' not in cell[1:-1].replace('""', "")
    return cell[1:-1].replace('""', '"').strip() if is_quoted else cell
