"""Batches written out by hand, a string for each name, as in ["Li$__", "Diaz$"], where _ is a row of zeros."""

import string

import numpy as np
from numpy.typing import NDArray

VOCABULARY = string.ascii_letters + " .,;'$"
Floats = NDArray[np.float32]


def as_array(grid: list[str]) -> Floats:
    cells = np.array(list(zip(*grid, strict=True)))
    return (cells[..., None] == np.array(list(VOCABULARY))).astype(np.float32)


def as_grid(x: Floats) -> list[str]:
    """The other way. A row that is neither one-hot nor zeros is shown as ?."""

    def cell(row: Floats) -> str:
        return "_" if not row.any() else VOCABULARY[row.argmax()] if np.count_nonzero(row) == 1 == row.sum() else "?"

    return ["".join(map(cell, name)) for name in x.swapaxes(0, 1)]
