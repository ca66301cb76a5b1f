"""Random inputs for the checks."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...checking import Student, expect
from .toys import Ids

Floats = NDArray[np.float32]
Tokens = NDArray[np.int64]
Mask = NDArray[np.bool_]

MAX_ID = 2**16


def special_ids(student: Student) -> Ids:
    ids = Ids(*student.call("special_ids", "reading PAD, BOS and EOS", (int, int, int)))
    fit = len(set(ids)) == 3 and all(0 <= token <= MAX_ID for token in ids)
    expect(fit, f"PAD, BOS and EOS are {tuple(ids)}, expected three different ids from 0 to {MAX_ID}")
    return ids


def normal(student: Student, *shape: int) -> Floats:
    return student.rng.normal(size=shape).astype(np.float32)


def random_mask(student: Student, *shape: int) -> Mask:
    """Each query has a key to look at and, if there are two or more, one to ignore."""
    order = student.rng.random(shape).argsort(-1)
    return order < student.rng.integers(1, max(2, shape[-1]), (*shape[:-1], 1))


def sentences(student: Student, ids: Ids, lengths: Sequence[int], words: int = 9) -> Tokens:
    """Rows of these lengths, padded to the longest."""
    tokens = student.rng.choice(ids.words(words), (len(lengths), max(lengths)))
    return np.where(np.arange(max(lengths)) < np.array(lengths)[:, None], tokens, ids.pad)
