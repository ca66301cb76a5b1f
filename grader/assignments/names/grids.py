"""Batches written out by hand, a string for each name, as in ["Li$__", "Diaz$"], where _ is a row of zeros."""

import string

import numpy as np

from ...probing import Floats

VOCABULARY = string.ascii_letters + " .,;'$"


def as_array(grid: list[str]) -> Floats:
    cells = np.array(list(zip(*grid, strict=True)))
    return (cells[..., None] == np.array(list(VOCABULARY))).astype(np.float32)


def as_grid(x: Floats) -> list[str]:
    """The other way. A row that is neither one-hot nor zeros is shown as ?."""
    one_hot = (np.count_nonzero(x, axis=2) == 1) & (x[..., : len(VOCABULARY)].sum(2) == 1)
    cells = np.where(one_hot, np.array(list(VOCABULARY)).take(x.argmax(2), mode="clip"), np.where(x.any(2), "?", "_"))
    return ["".join(name) for name in cells.T]
