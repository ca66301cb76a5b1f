"""What the answers are, in numpy and one example at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.int64]


def unit(vectors: Floats) -> Floats:
    """Each row at length 1, or at zero if it was."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return vectors / np.where(lengths > 0, lengths, 1)


def ranks(scores: Floats, heads: Sequence[int] | Ints) -> Ints:
    """The place of column heads[i] in row i, after all its equals. A head of -1 comes last."""
    places = [
        np.count_nonzero(row >= row[head]) if head >= 0 else len(row) for row, head in zip(scores, heads, strict=True)
    ]
    return np.array(places, dtype=np.int64)


def lstm(layers: Sequence[tuple[Floats, Floats, Floats]], inputs: Floats) -> tuple[Floats, Floats]:
    """The last layer's hidden and cell states after each input, for layers of (input map, state map, bias)."""
    for from_input, from_state, bias in layers:
        hidden, cell = [np.zeros(from_state.shape[1])], [np.zeros(from_state.shape[1])]
        for x in inputs:
            gates = (from_input @ x + from_state @ hidden[-1] + bias).reshape(4, -1)
            enter, keep, _, leave = 1 / (1 + np.exp(-gates))
            cell.append(keep * cell[-1] + enter * np.tanh(gates[2]))
            hidden.append(leave * np.tanh(cell[-1]))
        inputs = np.array(hidden[1:])
    return inputs, np.array(cell[1:])


def cosine_distance(predicted: Floats, targets: Floats) -> tuple[float, Floats]:
    """Its mean over the rows, and the gradient of that for `predicted`."""
    p, t = unit(predicted.astype(float)), unit(targets.astype(float))
    cosines = np.einsum("bi,bi->b", p, t)
    gradient = (cosines[:, None] * p - t) / np.linalg.norm(predicted, axis=1, keepdims=True) / len(p)
    return 1 - float(cosines.mean()), gradient
