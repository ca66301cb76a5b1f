"""The labelled sentences, read by the judge itself: a submission's corpus.py is not trusted."""

import csv
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from seqlab.data import DataError, read_text

MAX_SENTENCES = 50_000  # for validation
MAX_CHARACTERS = 2000  # in a sentence
LABEL_NAMES, SENTENCE_NAMES = {"label", "acceptability", "acceptable", "grammatical"}, {"sentence", "text"}
LAYOUTS = {2: [(0, 1), (1, 0)], 4: [(1, 3)]}  # without a header: columns -> where label and sentence may be

Row = tuple[int, list[str]]  # a line's number, and its cells

_is_label = re.compile(r"[01]([.,]0+)?").fullmatch


def split_files(folder: Path, word: str) -> list[Path]:
    """The tables whose name holds `word` (a pattern), in the folder itself, or else in one of CoLA's two."""
    named = re.compile(rf"([^.].*[^a-z]|[^.a-z])?({word}).*\.[tc]sv", re.IGNORECASE).fullmatch
    found = (
        sorted(path for path in (folder / inner).glob("*") if named(path.name)) for inner in ("", "tokenized", "raw")
    )
    return next(filter(None, found), [])


def recognises(folder: Path) -> bool:
    with suppress(DataError, IndexError):
        path = split_files(folder, "dev|valid")[0]
        return bool(_layout(path, _rows(path)))
    return False


def public_files(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).as_posix(): path for path in split_files(folder, "train")}


def read_validation(folder: Path) -> tuple[list[str], list[int]]:
    """The sentences of all the dev files, and their labels."""
    paths = split_files(folder, "dev|valid")
    if not paths:
        raise DataError(f"there is no dev.tsv in {folder}: it needs a .tsv or .csv file with 'dev' in its name")
    pairs = [pair for path in paths for pair in read_table(path)]
    if len(pairs) > MAX_SENTENCES:
        raise DataError(f"{folder} has {len(pairs):,} validation sentences, and the limit is {MAX_SENTENCES:,}")
    labels = [label for _, label in pairs]
    for label in {0, 1}.difference(labels):
        raise DataError(f"no validation sentence in {folder} has the label {label}: both labels are needed")
    return [sentence for sentence, _ in pairs], labels


def read_table(path: Path) -> list[tuple[str, int]]:
    rows = _rows(path)
    [(usual, _)] = Counter(len(cells) for _, cells in rows).most_common(1)
    first, columns = _layout(path, rows)
    pairs = []
    for number, cells in rows[first:]:
        if len(cells) <= max(columns) or any(cells[usual:]):
            raise DataError(f"{path}, line {number}: this row has {len(cells)} columns, and most have {usual}")
        label, sentence = (cells[column] for column in columns)
        if not _is_label(label):
            raise DataError(f"{path}, line {number}: the label must be 0 or 1, not {label[:40]!r}")
        if len(sentence) not in range(1, MAX_CHARACTERS + 1):
            rule = f"a sentence must have 1 to {MAX_CHARACTERS} characters"
            raise DataError(f"{path}, line {number}: {rule}, not {len(sentence)}")
        pairs.append((sentence, int(label.startswith("1"))))
    if not pairs:
        raise DataError(f"{path} holds a header and no sentences")
    return pairs


def _rows(path: Path) -> list[Row]:
    numbered = enumerate(read_text(path).split("\n"), 1)
    lines = [(number, line) for number, line in numbered if re.sub(r'[\s,;"]', "", line)]
    if not lines:
        raise DataError(f"{path} holds no sentences")
    common = [mark for mark in "\t;|" if sum(mark in line for _, line in lines) >= len(lines) / 2]
    separator, rows = [*common, ","][0], []
    for number, line in lines:
        try:
            [cells] = csv.reader(
                [line.replace('"', "") if separator == "\t" else line], delimiter=separator, skipinitialspace=True
            )
        except csv.Error as error:
            raise DataError(f"{path}, line {number}: {error}") from None
        rows.append((number, [" ".join(re.sub("[\"“”]|``|''", "", cell).split()) for cell in cells]))
    return rows


def _layout(path: Path, rows: list[Row]) -> tuple[int, tuple[int, int]]:
    """How many of the rows are titles or a header, and the columns of the label and the sentence."""
    for index, (_, cells) in enumerate(rows):
        labels, sentences = (
            [column for column, cell in enumerate(cells) if cell.lower() in names]
            for names in (LABEL_NAMES, SENTENCE_NAMES)
        )
        if labels and sentences:
            return index + 1, (labels[0], sentences[0])
        used = len("\t".join(cells).rstrip("\t").split("\t"))
        for columns in LAYOUTS.get(min(used, 4), []):
            if _is_label(cells[columns[0]]):
                # An earlier row that looks like data is data, so that its bad label is reported.
                return next(i for i, (_, row) in enumerate(rows) if _looks_like_data(row, *columns)), columns
    raise DataError(
        f"{path}, line {rows[0][0]}: no row has a label of 0 or 1 where one is expected. The columns are source,"
        " label, mark and sentence, unless a header names 'label' and 'sentence'"
    )


def _looks_like_data(cells: list[str], label: int, sentence: int) -> bool:
    padded = [*cells, "", "", ""]
    return bool(_is_label(padded[label]) or (padded[sentence] and (padded[label] or sentence > 0)))
