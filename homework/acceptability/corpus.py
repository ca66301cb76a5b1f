"""Labelled sentences on disk, and their words. Nothing here is left for you to write."""

import csv
import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from ..common.errors import UserError
from ..common.files import read_text

MAX_CHARACTERS = 2000  # in a sentence: a batch is as long as its longest

_CLITIC = re.compile(r"(?<=\w)(n't|'(?:s|m|d|re|ve|ll))\b")
_TOKEN = re.compile(r"'(?:s|m|d|re|ve|ll)\b|\w+(?:[-']\w+|[.,:]\d+)*|[^\w\s]")
_DOUBLE_QUOTES = re.compile(r"[\"“”]|``|''")
_FILE_NAMES = {"train": "train", "dev": "dev|valid"}
_LABEL = re.compile(r"[01]([.,]0+)?")
_COLUMN_NAMES = {
    **dict.fromkeys(("label", "acceptability", "acceptable", "grammatical"), "label"),
    **dict.fromkeys(("sentence", "text"), "sentence"),
}


class Example(NamedTuple):
    sentence: str
    label: int  # 1 if it is grammatical, else 0


def tokenize(sentence: str) -> list[str]:
    """The lower-cased words, contractions and punctuation: "I can't." gives ["i", "ca", "n't", "."].

    Double quotation marks are dropped. Text that is already split in this way is left as it is.
    """
    text = unicodedata.normalize("NFC", sentence.lower()).replace("’", "'")
    return _TOKEN.findall(_CLITIC.sub(r" \1", _DOUBLE_QUOTES.sub(" ", text)).replace("cannot", "can not"))


def find_files(folder: str | Path, split: str) -> list[Path]:
    """The .tsv or .csv files of the split "train" or "dev", in order of name. Of CoLA's copies, tokenized/."""
    for place in (Path(folder), Path(folder, "tokenized"), Path(folder, "raw")):
        pattern = rf"(?!\.)(.*[^a-z])?({_FILE_NAMES[split]}).*\.[tc]sv"
        if files := sorted(path for path in place.glob("*") if re.fullmatch(pattern, path.name.lower())):
            return files
    raise UserError(f"there is no {split}.tsv in {folder}: it needs a .tsv or .csv file with '{split}' in its name")


def read_split(folder: str | Path, split: str) -> list[Example]:
    """The examples of the split "train" or "dev", in the order of their files and lines."""
    return [example for path in find_files(folder, split) for example in read_examples(path)]


def read_examples(path: Path) -> list[Example]:
    """The rows of a table, one to a line, with tabs, semicolons, bars or commas between its columns.

    The columns are CoLA's (source, label, mark, sentence), or a label and a sentence in either
    order, or any under a header that names "label" and "sentence". Titles above them are skipped.
    """
    rows = _read_rows(path)
    width = Counter(map(len, rows.values())).most_common(1)[0][0]
    header, label_at, sentence_at = _find_columns(path, rows)
    examples: list[Example] = []
    for number, cells in rows.items():
        label, sentence = (cells[at] if at < len(cells) else "" for at in (label_at, sentence_at))
        is_title = not (header or examples or _LABEL.fullmatch(label) or (sentence and (label or sentence_at > 0)))
        if number <= header or is_title:
            continue
        where = f"{path}, line {number}"
        if len(cells) <= max(label_at, sentence_at) or any(cells[width:]):
            raise UserError(f"{where}: this row has {len(cells)} columns, and most have {width}")
        if not _LABEL.fullmatch(label):
            raise UserError(f"{where}: the label must be 0 or 1, not {label[:40]!r}")
        if not 0 < len(sentence) <= MAX_CHARACTERS:
            raise UserError(f"{where}: a sentence must have 1 to {MAX_CHARACTERS} characters, not {len(sentence)}")
        examples.append(Example(sentence, int(label[0])))
    if not examples:
        raise UserError(f"{path} holds a header and no sentences")
    return examples


def _read_rows(path: Path) -> dict[int, list[str]]:
    """The cells of each line that holds any, by line number, without double quotes or spare spaces."""
    text = read_text(path)
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if re.search(r'[^\s,;"]', line)}
    if not lines:
        raise UserError(f"{path} holds no sentences")
    separator = next((mark for mark in "\t;|" if 2 * sum(mark in line for line in lines.values()) >= len(lines)), ",")
    # Each line is parsed alone, so a quote that is never closed can't swallow the rows below it.
    quote = None if separator == "\t" else '"'
    rows = {}
    for number, line in lines.items():
        try:
            cells = next(csv.reader([line], delimiter=separator, quotechar=quote, skipinitialspace=True))
        except csv.Error as error:
            raise UserError(f"{path}, line {number}: {error}") from None
        rows[number] = [" ".join(_DOUBLE_QUOTES.sub("", cell).split()) for cell in cells]
    return rows


def _find_columns(path: Path, rows: dict[int, list[str]]) -> tuple[int, int, int]:
    """The header's line number (0 if there is none), the label's column and the sentence's."""
    for number, cells in rows.items():
        names = [_COLUMN_NAMES.get(cell.lower()) for cell in cells]
        if "label" in names and "sentence" in names:
            return number, names.index("label"), names.index("sentence")
        filled = max((at + 1 for at, cell in enumerate(cells) if cell), default=0)
        for label_at, sentence_at in [(1, 3)] if filled >= 4 else [(0, 1), (1, 0)] if filled == 2 else []:
            if _LABEL.fullmatch(cells[label_at]):
                return 0, label_at, sentence_at
    raise UserError(
        f"{path}, line {min(rows)}: no row has a label of 0 or 1 where one is expected. The columns are source,"
        " label, mark and sentence, unless a header names 'label' and 'sentence'"
    )
