"""Finds which mistakes explain evaluate_model's ranks, so that each check can allow for those of the others."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...checking import Failure, Slip, Student, close, expect, likely, once
from ...probing import Floats, Ints
from . import probes
from .oracles import Step, diagnose, ranks, together, unit
from .probes import Case

BY_BATCH = "The columns of both tables are scaled to length 1. Each row is one vector."
SCORES: Step = {
    "": lambda q, v: unit(q) @ unit(v).T,
    "This is the dot product. The cosine divides by each word's length.": lambda q, v: q @ v.T,
    "Words are ranked by Euclidean distance. Use the cosine.": lambda q, v: 2 * q @ v.T - (v * v).sum(1),
    "The columns of head_vectors are scaled to length 1. Each row is one vector.": lambda q, v: q @ unit(v.T),
    BY_BATCH: lambda q, v: unit(q.T).T @ unit(v.T),
    "The dot product is divided by each word's squared length.": lambda q, v: (
        q @ unit(v).T / np.linalg.norm(v, axis=1).clip(1e-9)
    ),
    "A negative cosine counts as positive.": lambda q, v: abs(unit(q) @ unit(v).T),
}
ORDERS: Step = {"": 1, Slip("The order is reversed: the highest cosine has rank 1.", 0.02): -1}
FROM_ZERO = Slip("The ranks are off by one: the best is 1, not 0.", 0.3)
UNSTEADY = Slip(
    "Some ranks are off by one, as when the head word's score is computed apart and rounds differently.", 0.4
)
STARTS: Step = {
    "": 0,
    FROM_ZERO: -1,
    Slip("The ranks are off by one: the head word is counted twice.", 0.3): 1,
    UNSTEADY: 0,
}
# These are not carried forward: no later question has an answer that such a count could get right.
COUNTS: Step = {
    "": ranks,
    Slip("argsort gives the word at each rank, not the rank of each word.", 0.02): lambda s, h: (
        np.argsort(-s)[np.arange(len(h)), h] + 1
    ),
    Slip("Only the batch's own head words are ranked. Rank the whole vocabulary.", 0.02): lambda s, h: ranks(
        s[:, h], range(len(h))
    ),
    Slip("The i-th example is ranked by the i-th word, not by its own head word.", 0.02): lambda s, h: ranks(
        s, range(len(h))
    ),
}
SORTED = "The ranks are sorted. Keep the order of the examples."
LISTS: Step = {"": np.asarray, SORTED: np.sort}


class Way(NamedTuple):
    """A key of each of the five tables above."""

    score: str = ""
    order: str = ""
    start: str = ""
    counting: str = ""
    listing: str = ""
    known: bool = True

    def ranks(self, case: Case) -> Ints:
        scores = ORDERS[self.order] * SCORES[self.score](case.queries.astype(float), case.vectors.astype(float))
        return LISTS[self.listing](COUNTS[self.counting](scores, case.heads) + STARTS[self.start])

    def steadied(self, got: Floats, case: Case) -> Floats:
        """`got`, without the errors of one place that an unsteady count makes."""
        if self.start != UNSTEADY or len(got) != len(case.heads):
            return got
        return np.where(abs(got - self.ranks(case)) <= 1, self.ranks(case), got)


def random_case(student: Student, size: int, count: int, same_length: bool = True) -> Case:
    """No cosine is so near the head word's that rounding could change a rank. Row 0 is left to one check."""

    def draw(rows: int) -> Floats:
        lengths = 1 if same_length else np.exp(student.rng.uniform(-3, 3, (rows, 1)))
        return (unit(student.rng.normal(size=(rows, 4))) * lengths).astype(np.float32)

    case = Case(draw(size), draw(count), student.rng.integers(size > 1, size, count))
    while True:
        cosines = SCORES[""](case.queries, case.vectors)
        gaps = np.abs(cosines - cosines[np.arange(count), case.heads][:, None])
        if not (near := np.count_nonzero(gaps < min(1e-3, 1 / size), axis=1) > 1).any():
            return case
        case.queries[near] = draw(int(near.sum()))


def ask(student: Student, case: Case, **options: int) -> Floats:
    """Its ranks. Unless `options` say otherwise, the examples are one whole batch."""
    return np.array(probes.ranks(student, case, **(options or {"batch_size": len(case.heads)})))


@once
def way(student: Student) -> Way:
    """The mistakes that explain its ranks, if any do."""

    def fit(case: Case) -> Way | None:
        def answer(score: str, order: str, start: str, count: str, listing: str) -> Ints:
            return Way(score, order, start, count, listing).ranks(case)

        got = ask(student, case)
        if keys := diagnose(got, answer, SCORES, ORDERS, STARTS, COUNTS, LISTS):
            return Way._make((*keys, True))
        return Way(start=UNSTEADY) if close(Way(start=UNSTEADY).steadied(got, case), Way().ranks(case)) else None

    return fit(random_case(student, 40, 12, False)) or fit(random_case(student, 40, 12)) or Way(known=False)


def compare(
    student: Student, case: Case, advice: str, mistakes: Mapping[str, Ints] | None = None, charge: str = "counting"
) -> None:
    """Its ranks must be what its own way gives, but with the steps that `charge` names done correctly."""
    found, got = way(student), ask(student, case)
    expected = found._replace(**dict.fromkeys(charge.split(), "")).ranks(case)  # type: ignore[arg-type]
    charged = together(getattr(found, step) for step in charge.split())
    steady = found.steadied(got, case)
    cause = likely(steady, {charged: found.ranks(case), **(mistakes or {})}, 0) or ""
    message = f"{student.asked} has {len(got)} ranks, expected {len(expected)}"
    expect(len(got) == len(expected), message, advice, cause=cause)
    for i in np.flatnonzero((got if "start" in charge else steady) != expected):
        cosines = SCORES[""](case.queries[i], case.vectors).astype(float).round(2).tolist()
        scores = f", where the words' cosines are {cosines}" if len(cosines) < 10 else ""
        message = f"{student.asked}[{i}] is {got[i]:g}, expected {expected[i]} for {case.pairs[i][0]!r}{scores}"
        raise Failure(message, advice, cause=cause)
