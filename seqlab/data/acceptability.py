"""Tables of sentences, each labelled 1 if it is grammatical and 0 if it is not."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from . import DataError, read_text

MAX_CHARACTERS = 2000  # in a sentence: a batch is as long as its longest
TEXT = "text.txt"  # sentences without labels, one to a line, for pre-training
NAMES = {"train": "train", "dev": "dev|valid"}  # how a word in the name of a split's file begins
LABEL_HEADERS, SENTENCE_HEADERS = {"label", "acceptability", "acceptable", "grammatical"}, {"sentence", "text"}

Rows = dict[int, list[str]]  # by line number

_QUOTES = re.compile("[\"“”]|``|''")
_is_filled = re.compile(r'[^\s,;|"]').search
_is_label = re.compile(r"[01]([.,]0+)?").fullmatch
_has_letters = re.compile(r"[^\W\d_]").search
_has_words = re.compile(r"[^\W\d_]\S* .*[^\W\d_]").search


class Example(NamedTuple):
    sentence: str
    label: int


def find_tables(folder: Path, word: str = "") -> list[Path]:
    """The .tsv and .csv files with `word` (a pattern) in their name: in the folder, or else in one of CoLA's two."""
    named = re.compile(rf"(?![.~])(.*[^a-z])?({word}).*\.[tc]sv", re.IGNORECASE).fullmatch
    places = (folder, folder / "tokenized", folder / "raw")
    return next(filter(None, (sorted(path for path in place.glob("*") if named(path.name)) for place in places)), [])


def find_files(folder: Path, split: str) -> list[Path]:
    """The tables of the split "train" or "dev", in order of name."""
    found = {name: find_tables(folder, word) for name, word in NAMES.items()}
    for path in sorted(set(found["train"]) & set(found["dev"])):
        raise DataError(f"by its name, {path} is for both training and validation: rename it")
    if not found[split]:
        raise DataError(f"there is no {split}.tsv in {folder}: it needs a .tsv or .csv file with '{split}' in its name")
    return found[split]


def read_split(folder: str | Path, split: str) -> list[Example]:
    """The examples of the split "train" or "dev", in the order of their files and lines."""
    return read_files(find_files(Path(folder), split))


def read_files(paths: list[Path]) -> list[Example]:
    """The examples of all these tables, which must have both labels among them."""
    examples = [example for path in paths for example in read_table(path)]
    for label in {0, 1} - {example.label for example in examples}:
        raise DataError(f"no sentence in {', '.join(map(str, paths))} has the label {label}: both labels are needed")
    return examples


def read_table(path: Path) -> list[Example]:
    """The rows of a table, one to a line, with tabs, semicolons, bars or commas between its columns.

    A header may name the columns "label" and "sentence". Without one, they are found by what they
    hold. Titles above the table are skipped.
    """
    rows = _read_rows(path)
    [(width, _)] = Counter(map(len, rows.values())).most_common(1)
    header, label_at, sentence_at = _named_columns(rows) or _columns_by_contents(path, rows, width)
    examples: list[Example] = []
    for number, cells in rows.items():
        if number <= header or not (header or examples or any(cells[1:]) or _is_label(cells[0])):
            continue  # a title has one cell
        where = f"{path}, line {number}"
        if len(cells) <= max(label_at, sentence_at) or any(cells[width:]):
            raise DataError(f"{where}: this row has {len(cells)} columns, and most have {width}")
        label, sentence = cells[label_at], cells[sentence_at]
        if not _is_label(label):
            raise DataError(f"{where}: the label must be 0 or 1, not {label[:40]!r}")
        if not 0 < len(sentence) <= MAX_CHARACTERS:
            raise DataError(f"{where}: a sentence must have 1 to {MAX_CHARACTERS} characters, not {len(sentence)}")
        examples.append(Example(sentence, int(label[0])))
    if not examples:
        raise DataError(f"{path} holds a header and no sentences")
    if 2 * sum(not _has_letters(sentence) for sentence, _ in examples) > len(examples):
        raise DataError(f"{path}: column {sentence_at + 1} should hold the sentences, and most of it has no words")
    return examples


def _read_rows(path: Path) -> Rows:
    """The cells of each line that holds any, without double quotes or spare spaces."""
    lines = {number: line for number, line in enumerate(read_text(path).split("\n"), 1) if _is_filled(line)}
    if not lines:
        raise DataError(f"{path} holds no sentences")
    separator = next((mark for mark in "\t;|" if 2 * sum(mark in line for line in lines.values()) >= len(lines)), ",")
    rows = {}
    for number, line in lines.items():  # each alone, so a quote that is never closed can't swallow the rows below it
        try:
            cells = _cells(line, separator)
        except csv.Error as error:
            raise DataError(f"{path}, line {number}: {error}") from None
        if _QUOTES.search(line):
            cells = [_QUOTES.sub(" ", cell) for cell in cells]
        rows[number] = [" ".join(cell.split()) for cell in cells]
    return rows


def _cells(line: str, separator: str) -> list[str]:
    """Between tabs, a quote is a character like any other."""
    if separator == "\t":
        return line.split("\t")
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _named_columns(rows: Rows) -> tuple[int, int, int] | None:
    """The header's line, the label's column and the sentence's, if there is a header above the first label."""
    for number, cells in rows.items():
        labels, sentences = (
            [at for at, cell in enumerate(cells) if cell.lower() in names]
            for names in (LABEL_HEADERS, SENTENCE_HEADERS)
        )
        if labels and sentences:
            return number, labels[0], sentences[0]
        if any(map(_is_label, cells)) and any(map(_has_words, cells)):
            break
    return None


def _columns_by_contents(path: Path, rows: Rows, width: int) -> tuple[int, int, int]:
    """0 for no header, the label's column and the sentence's. Ids, sources and marks may stand beside them."""
    table = [cells for cells in rows.values() if any(cells[1:])]

    def columns(holds: Callable[[str], object]) -> list[int]:
        counts = Counter(at for cells in table for at, cell in enumerate(cells[:width]) if holds(cell))
        return sorted(at for at, count in counts.items() if 2 * count >= len(table))

    def all_labels(at: int) -> bool:
        return all(_is_label(cells[at]) for cells in table if at < len(cells))

    labels = columns(_is_label)
    labels = list(filter(all_labels, labels)) or labels  # the first few ids look like labels too
    # Single words may be sources or ids, so they pass for sentences only where a sentence usually stands.
    sentences = columns(_has_words) or [at for at in columns(_has_letters) if width in (2, at + 1)]
    if 1 in labels and 3 in sentences and 2 not in sentences:  # CoLA's: source, label, mark, sentence
        return 0, 1, 3
    for found, kind in ((labels, "a label of 0 or 1"), (sentences, "a sentence")):
        if len(found) != 1:
            holders = f"columns {' and '.join(str(at + 1) for at in found)} each hold" if found else "no column holds"
            cure = (
                "add a header that names 'label' and 'sentence'" if found else "each row needs a label and a sentence"
            )
            raise DataError(f"{path}, line {min(rows)}: {holders} {kind}: {cure}")
    return 0, labels[0], sentences[0]
