"""What the answers are, in numpy, and which mistakes explain an answer that is wrong."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from seqlab.data.dictionary import Table

from ...checking import Slip, close
from ...probing import Floats, Ints

Step = Mapping[str, Any]  # the ways to do one step: the correct one under "", and each mistake under its cause


def diagnose(actual: ArrayLike, answer: Callable[..., ArrayLike], *steps: Step) -> tuple[str, ...] | None:
    """A key of each step, such that `answer(*keys)` is `actual`, with the fewest mistakes. Three are too many."""
    ways = sorted(itertools.product(*steps), key=lambda keys: sum(map(bool, keys)))
    return next((keys for keys in ways if sum(map(bool, keys)) < 3 and close(actual, answer(*keys))), None)


def together(causes: Iterable[str]) -> Slip:
    """One cause for the mistakes of one check. It is empty if there are none."""
    made = [cause for cause in causes if cause]
    return Slip(" ".join(made), math.prod(getattr(cause, "keeps", 0) for cause in made))


def unit(vectors: Floats) -> Floats:
    """Each row at length 1, or at zero if it was."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return vectors / np.where(lengths > 0, lengths, 1)


def ranks(scores: Floats, heads: Iterable[int]) -> Ints:
    """The place of column heads[i] in row i, after all its equals. A head of -1 comes last."""
    pairs = zip(scores, heads, strict=True)
    return np.array([np.count_nonzero(row >= row[head]) if head >= 0 else len(row) for row, head in pairs], np.int64)


class Ranker:
    """Ranks the head words of a table by their cosine."""

    def __init__(self, table: Table) -> None:
        self.rows = {word: row for row, word in enumerate(table.words[: table.heads])}
        self.units = table.vectors[: table.heads].astype(np.float32)
        for block in np.array_split(self.units, 1 + table.heads // 4096):  # in place: a table can take a gigabyte
            block[:] = unit(block)

    def ranks(self, vectors: Floats, heads: Sequence[str]) -> Ints:
        largest = np.abs(vectors).max(1, keepdims=True)  # no order changes with a row's scale, and nothing overflows
        vectors = (vectors / np.where(largest > 0, largest, 1)).astype(np.float32)
        rows, batches = np.array([self.rows.get(head, -1) for head in heads]), range(0, len(heads), 200)
        return np.concatenate([ranks(vectors[i : i + 200] @ self.units.T, rows[i : i + 200]) for i in batches])


def lstm(layers: Sequence[tuple[Floats, Floats, Floats]], inputs: Floats) -> tuple[Floats, Floats]:
    """The last layer's hidden and cell states (B, T, size), for layers of (input map, state map, bias)."""
    for from_input, from_state, bias in layers:
        hidden, cell = ([np.zeros((len(inputs), from_state.shape[1]))] for _ in range(2))
        for x in inputs.swapaxes(0, 1):
            gates = np.array(np.split(x @ from_input.T + hidden[-1] @ from_state.T + bias, 4, 1))
            enter, keep, _, leave = 1 / (1 + np.exp(-gates))
            cell.append(keep * cell[-1] + enter * np.tanh(gates[2]))
            hidden.append(leave * np.tanh(cell[-1]))
        inputs = np.stack(hidden[1:], 1)
    return inputs, np.stack(cell[1:], 1)


def slope(function: Callable[[Floats], float], x: Floats, step: float = 5e-3) -> Floats:
    """The gradient at x, by differences."""
    nudges = (step * np.eye(x.size)).astype(x.dtype).reshape(-1, *x.shape)
    return np.reshape([(function(x + nudge) - function(x - nudge)) / (2 * step) for nudge in nudges], x.shape)
