"""A parallel corpus: tables of English and Spanish, and line-aligned files such as talks.es and talks.en.

A corpus can have millions of pairs, so they are read one at a time, and their token ids are kept in one array.
"""

import csv
import functools
import marshal
import re
import sys
import unicodedata
import zlib
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from pathlib import Path
from statistics import multimode

from . import DataError, read_text

Pair = tuple[str, str]  # (Spanish, English)
Example = tuple[list[int], list[int]]  # the token ids of a pair
Row = tuple[int, list[str]]  # a line's number, and its cells

MAX_BYTES = 500_000_000  # of one folder's files
MAX_VALIDATION = 5000  # sentences: the first so many are scored
SAMPLE = 1000  # rows, from which a table's layout is worked out
ENGLISH_OF = {"es": "en", "spa": "eng", "spanish": "english", "español": "inglés", "espanol": "ingles"}
LANGUAGES = {*ENGLISH_OF, *ENGLISH_OF.values()}
HEADER_WORDS = {*LANGUAGES, "source", "target", "src", "tgt", "trg", "text", "sentence", "translation", "original"}

_VALIDATION = re.compile(r"(?<![a-z])(valid|validation|val|dev)(?![a-z])")
_NO_CORPUS = re.compile(r"[._~]|readme|licen[cs]e")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_ID = re.compile(r"\S*\d\S*|[\W\d_]*|\w+://\S+")  # also a score, a date or an address
_LEADING_ID = re.compile(r"^\S*\d\S*\t")
_SPANISH = re.compile(r"[¿¡ñáíóú]|\b(el|la|los|las|del|es|un|una|y|que|por|con|para|muy|mi|su|lo|se)\b", re.I)
_ENGLISH = re.compile(r"\b(the|is|are|was|you|i|it|to|of|and|we|she|they|this|that|my|not|do|what|in)\b", re.I)


def corpus_files(folder: Path) -> list[Path]:
    """The files in `folder` that hold sentences, if there are any."""
    if not folder.is_dir():
        raise DataError(f"{folder} is a file: give --data the folder that holds it")
    endings = {"txt", "tsv", "csv", *LANGUAGES}
    files = [path for path in sorted(folder.iterdir()) if path.is_file() and path.suffix[1:].lower() in endings]
    return [path for path in files if not _NO_CORPUS.match(path.name.lower())]


def is_corpus(folder: Path) -> bool:
    """Whether the folder holds sentence pairs, and not another assignment's data, by the start of its files."""
    for path, partner in _with_partners(corpus_files(folder)).items():
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            lines = [line.strip() for line in file.read(4000).splitlines() if line.strip()]
        if partner:  # lists of surnames come as Spanish.txt and English.txt too
            fitting = sum(" " in line for line in lines)
        else:
            fitting = sum(_has_two_texts(re.split("[,;]" if path.suffix == ".csv" else "\t", line)) for line in lines)
        if 2 * fitting > len(lines):
            return True
    return False


def read_pairs(folder: Path, held_out: bool = False) -> Iterator[Pair]:
    """The pairs of the training files, or else of the validation files. They are not cleaned: a side may be empty."""
    files = corpus_files(folder)
    if not files:
        raise DataError(f"{folder} has no corpus: add English<TAB>Spanish lines as NAME.txt, or NAME.es and NAME.en")
    if sum(path.stat().st_size for path in files) > MAX_BYTES:
        raise DataError(f"the corpus in {folder} is larger than {MAX_BYTES // 10**6} MB: use a part of it")
    for path, partner in _with_partners(files).items():
        if bool(_VALIDATION.search(path.name.lower())) == held_out:
            yield from filter(any, _read_aligned(path, partner) if partner else _read_table(path))


def read_validation(folder: Path) -> list[Pair]:
    """The validation sentences, each once, with its first English. They may be among the training pairs too.

    They are those of the files with "valid" or "dev" in their name, or else the Spanish sentences whose CRC-32 is
    0 modulo 100 (in a corpus too small to have any, the least remainder).
    """
    named = any(_VALIDATION.search(path.name.lower()) for path in corpus_files(folder))
    references: dict[str, str] = {}
    least = 100
    for spanish, english in filter(all, read_pairs(folder, held_out=named)):
        remainder = 0 if named else zlib.crc32(spanish.encode()) % 100
        if remainder < least:
            references, least = {}, remainder
        if remainder == least and len(references) < MAX_VALIDATION:
            references.setdefault(spanish, english)
    if not references:
        raise DataError(f"the {'validation file' if named else 'corpus'} in {folder} is empty")
    return list(references.items())


def drain(pairs: list[Pair], at_once: int = 1000) -> Iterator[list[Pair]]:
    """Take the pairs out of the list, some at a time, so that they and what is made of them are never both whole."""
    pairs.reverse()  # a list shrinks quickly only at its end
    while pairs:
        yield [pairs.pop() for _ in range(min(at_once, len(pairs)))]


def packed(pairs: list[Pair]) -> Iterator[Pair]:
    """Empty the list now, and give its pairs later. Until then they are bytes, which take a third of the memory."""
    parts = [marshal.dumps(some) for some in drain(pairs)]
    return chain.from_iterable(map(marshal.loads, parts))


class Examples(Sequence[Example]):
    """A list of examples that takes 4 bytes for a token, where Python's own lists would take about 40."""

    def __init__(self, examples: Iterable[Example]) -> None:
        self._tokens, self._ends = array("I"), array("I", [0])
        for side in chain.from_iterable(examples):
            self._tokens.extend(side)
            self._ends.append(len(self._tokens))

    def __len__(self) -> int:
        return len(self._ends) // 2

    def __iter__(self) -> Iterator[Example]:
        sides = (self._tokens[start:end].tolist() for start, end in pairwise(self._ends))
        return zip(sides, sides, strict=True)

    def __getitem__(self, index: int) -> Example:  # type: ignore[override]  # there are no slices
        first = 2 * range(len(self))[index]
        start, middle, end = self._ends[first : first + 3]
        return self._tokens[start:middle].tolist(), self._tokens[middle:end].tolist()


def _with_partners(files: list[Path]) -> dict[Path, Path | None]:
    """Each table, and each Spanish file with the English one that has the same name but for the language."""
    names = {tuple(re.split(r"([._ -])", unicodedata.normalize("NFC", path.name.lower()))): path for path in files}
    partners = {
        path: names[other]
        for name, path in names.items()
        for at, word in enumerate(name)
        if word in ENGLISH_OF and (other := (*name[:at], ENGLISH_OF[word], *name[at + 1 :])) in names
    }
    return {path: partners.get(path) for path in files if path not in partners.values()}


def _read_aligned(spanish: Path, english: Path) -> Iterator[Pair]:
    def sentences(path: Path) -> Iterator[str]:
        return (_sentence(_LEADING_ID.sub("", line)) for line in _lines(path))

    filled = [bytes(map(bool, sentences(path))) for path in (spanish, english)]  # a flag for each line
    sides = [sentences(spanish), sentences(english)]
    shorter, longer = sorted(filled, key=len)
    if any(longer[len(shorter) :]):  # blank lines hold the place of a sentence only if the files then agree
        if sum(shorter) != sum(longer):
            counts = f"{spanish} has {sum(filled[0]):,} sentences and {english.name} has {sum(filled[1]):,}"
            raise DataError(f"{counts}: line-aligned files must match line for line")
        sides = [filter(None, side) for side in sides]
    pairs = zip(sides[0], sides[1], strict=False)
    return chain((pair for pair in islice(pairs, 1) if not _is_header(pair)), pairs)


def _read_table(path: Path) -> Iterator[Pair]:
    if path.suffix[1:].lower() in LANGUAGES:
        raise DataError(f"{path} has no partner: line-aligned files come in twos, such as talks.es and talks.en")
    rows = _rows(path)
    sample = list(islice(rows, SAMPLE))
    header: list[str] = []
    headers = [at for at, (_, cells) in enumerate(sample[:10]) if _is_header(cells)]
    if headers and headers[0] + 1 not in headers:  # else each row names its languages
        header, sample = sample[headers[0]][1], sample[headers[0] + 1 :]  # what is above it is a title
    if not sample:
        return
    width = _usual([len(cells) for _, cells in sample])
    spanish, english = _named_columns(header) or _likely_columns(path, [c for _, c in sample if len(c) >= width])
    skipped, begun = [], False
    for number, cells in chain(sample, rows):
        if len(cells) <= max(spanish, english) or (len(cells) > width and any(map(_SPANISH.search, cells[width:]))):
            skipped.append(number)
        elif cells != header:  # files that were joined have it again
            pair = _sentence(cells[spanish]), _sentence(cells[english])
            if begun := begun or all(pair):  # a spreadsheet puts empty cells beside a title
                yield pair
    if not begun:
        raise DataError(f"{path} has no line with both English and Spanish")
    if skipped:
        _warn(f"line {skipped[0]} of {path} has too few or too many columns: skipped {len(skipped):,} such")


def _usual(widths: list[int]) -> int:
    """The commonest number of columns. A line that is not divided at all is no row of a table."""
    return max(multimode(width for width in widths if width > 1), default=2)


def _rows(path: Path) -> Iterator[Row]:
    """The rows that are not blank, of a file with tabs or of a CSV file."""
    lines = ((number, line) for number, line in enumerate(_lines(path), 1) if line.strip())
    start = list(islice(lines, SAMPLE))
    if 2 * sum("\t" in line for _, line in start) >= len(start):
        yield from _tabbed_rows(chain(start, lines), _usual([line.count("\t") + 1 for _, line in start]))
        return
    try:
        widths = {mark: [*map(len, csv.reader((line for _, line in start), delimiter=mark))] for mark in ";|,"}
        mark = max(widths, key=lambda mark: widths[mark].count(_usual(widths[mark])))
        width = _usual(widths[mark])
        if 2 * widths[mark].count(width) <= len(start):
            number = next(number for number, line in start if "\t" not in line)
            raise DataError(f"line {number} of {path} has no tab: each line must be English<TAB>Spanish")
        table = csv.reader((f"{line}\n" for line in _lines(path)), delimiter=mark, skipinitialspace=True, strict=True)
        for cells in table:
            if any(cells[width:]):
                raise DataError(f"line {table.line_num} of {path} has a {mark!r} too many: quote it, or use tabs")
            if "".join(cells).strip():
                yield table.line_num, cells
    except csv.Error as error:
        raise DataError(f"{path} has no tabs, and is not CSV either ({error}): use English<TAB>Spanish") from None


def _tabbed_rows(lines: Iterable[tuple[int, str]], width: int) -> Iterator[Row]:
    """Corpora have stray quotes, so a quoted cell goes on in the next line only if the two lines make one row."""
    joined = False
    for (number, line), (_, following) in pairwise(chain(lines, [(0, "")])):
        if joined:
            joined = False
            continue
        if line.count('"') % 2 and following.count('"') % 2 and (line + following).count("\t") == width - 1:
            line, joined = f"{line} {following}", True
        yield number, line.split("\t")


def _words(cell: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", cell.lower()))


def _is_header(cells: Sequence[str]) -> bool:
    """Whether two cells name their columns. "English" beside "Inglés" is a pair, and no header."""
    names = [words for words in map(_words, cells) if words and words <= HEADER_WORDS]
    return len(names) > 1 and (bool(_named_columns(cells)) or not all(words <= LANGUAGES for words in names))


def _named_columns(header: Sequence[str]) -> tuple[int, int] | None:
    names = [words if words <= HEADER_WORDS else set() for words in map(_words, header)]
    spanish = [column for column, words in enumerate(names) if words & {*ENGLISH_OF}]
    english = [column for column, words in enumerate(names) if words & {*ENGLISH_OF.values()}]
    return (spanish[0], english[0]) if len(spanish) == len(english) == 1 and spanish != english else None


def _likely_columns(path: Path, rows: list[list[str]]) -> tuple[int, int]:
    """The Spanish and the English: the second and the first column of text, unless their words say otherwise."""
    leaning = {}  # from -1 if all cells look English, to 1 if all look Spanish
    for column, cells in enumerate(zip(*rows, strict=False)):
        texts = [text for text in map(_sentence, cells) if text]
        if 2 * sum(not _ID.fullmatch(text) and text not in LANGUAGES for text in texts) >= max(1, len(texts)):
            signs = sum(bool(_SPANISH.search(text)) - bool(_ENGLISH.search(text)) for text in texts)
            leaning[column] = signs / len(rows)
    if len(leaning) < 2:
        raise DataError(f"{path} has no two columns of sentences: each line must be English<TAB>Spanish")
    second, clear = list(leaning)[1], 0.2
    spanish = max(leaning, key=lambda column: leaning[column] + clear * (column == second))
    del leaning[spanish]
    return spanish, min(leaning, key=lambda column: leaning[column] > -clear)


def _has_two_texts(cells: list[str]) -> bool:
    """Two cells of words come first, or else two sentences stand among ids and labels."""
    first = len(cells) in (2, 3) and not any(map(_ID.fullmatch, cells[:2]))
    return first or sum(bool(re.search(r"[a-z]( |[.!?])", cell)) for cell in cells) > 1


def _lines(path: Path) -> Iterator[str]:
    """What read_text gives, a line at a time."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from (unicodedata.normalize("NFC", line.strip("\n\ufeff").replace("\0", "")) for line in file)
    except (OSError, UnicodeDecodeError):
        read_text(path)  # which says what is wrong, and where
        raise


def _sentence(cell: str) -> str:
    """With single spaces, and without a spreadsheet's quoting or a lone quote at either end."""
    if '"' in cell:
        cell = cell.strip()
        if cell.count('"') == 1:
            cell = cell.strip('"')
        elif quoted := _QUOTED.fullmatch(cell):
            cell = quoted[1].replace('""', '"')
    return " ".join(cell.replace("’", "'").split())


@functools.cache  # a file may be read twice
def _warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)
