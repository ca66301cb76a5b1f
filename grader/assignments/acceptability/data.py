"""The labelled sentences, as the judge needs them."""

from contextlib import suppress
from pathlib import Path

from seqlab.data import DataError
from seqlab.data.acceptability import NAMES, Example, find_tables, read_split, read_table

MAX_SENTENCES = 50_000  # for validation


def recognises(folder: Path) -> bool:
    with suppress(DataError, IndexError):
        return bool(read_table(find_tables(folder, NAMES["dev"])[0]))
    return False


def public_files(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).as_posix(): path for path in find_tables(folder, NAMES["train"])}


def read_validation(folder: Path) -> list[Example]:
    examples = read_split(folder, "dev")
    if len(examples) > MAX_SENTENCES:
        raise DataError(f"{folder} has {len(examples):,} validation sentences, and the limit is {MAX_SENTENCES:,}")
    return examples
