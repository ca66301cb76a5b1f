"""Which files the judge reads. What a data folder lacks is taken from the built-in data."""

from pathlib import Path

from seqlab.data import DataError
from seqlab.data.dictionary import EVALUATION, TABLE, Pair, first_of, read_pairs

from ... import assignments
from ...datasets.folders import BUILT_IN, locate

MAX_EXAMPLES = 20_000


def evaluation_file(folder: Path) -> Path | None:
    return first_of(folder, *EVALUATION)


def table_file(folder: Path) -> Path:
    return first_of(folder, TABLE) or locate(assignments.load("dictionary"), BUILT_IN).require() / TABLE


def read_evaluation(folder: Path) -> list[Pair]:
    if not (path := evaluation_file(folder)):
        raise DataError(f"{folder} has no {' or '.join(EVALUATION)}")
    pairs = read_pairs(path)
    if len(pairs) > MAX_EXAMPLES:
        raise DataError(f"{path} has {len(pairs):,} descriptions, and the limit for evaluation is {MAX_EXAMPLES:,}")
    return pairs
