"""Finds single functions that two students share, and that are too alike for chance.

The evidence for a pair is counted in bits. Each statement that both have adds as much as it is rare in the rest of
the class, given the others that they share. So the usual way to write something adds little, however long it is.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .functions import Function
from .search import NEIGHBOURS, most_holders

MIN_STATEMENTS = 5
MIN_SIMILARITY = 0.5  # of the shorter function's statements
MIN_BITS = 18
MARGIN_BITS = 4  # beyond the number of pairs in the class
EXACT_BITS = 0.25  # for each statement, where neither has added one or left one out
BITS_A_WORD = 0.4  # a short statement proves little, even if nobody else has it
IN_THE_RING = 0.8  # whoever has this share of what a pair shares has the same source, and says nothing about chance
MAX_WEIGHED = 500  # statements
RAREST, CANDIDATES = 8, 5  # a function is looked up by a few of its statements, and compared with the likeliest few


@dataclass(frozen=True)
class Copy:
    first: int
    second: int
    name: str  # of the first one's function
    similarity: float


class FunctionIndex:
    def __init__(self) -> None:
        self._functions: list[tuple[int, str, frozenset[int]]] = []  # the holder, the name, the statements
        self._sizes: dict[int, int] = {}
        self._holders: dict[int, list[int]] = defaultdict(list)  # by statement
        self._statements: list[tuple[int, ...]] = []  # by holder
        self._evidence: dict[frozenset[int], float] = {}

    def add(self, functions: Sequence[Function]) -> None:
        """One holder's. Holders are numbered as they come."""
        sizes = {each.digest: each.size for function in functions for each in function.statements}
        self._sizes |= sizes
        for digest in sizes:
            self._holders[digest].append(len(self._statements))
        for function in functions:
            if len(statements := frozenset(each.digest for each in function.statements)) >= MIN_STATEMENTS:
                self._functions.append((len(self._statements), function.name, statements))
        self._statements.append(tuple(sizes))

    def held_by_more_than(self, count: float) -> list[int]:
        return [digest for digest, holders in self._holders.items() if len(holders) > count]

    def copies(self, students: int) -> Iterator[Copy]:
        """Those whose first holder is among the first `students`."""
        for (first, name, ours), (second, _, theirs) in self._candidates(students):
            similarity = len(ours & theirs) / min(len(ours), len(theirs))
            if first != second and similarity >= MIN_SIMILARITY and self._is_beyond_chance(ours, theirs):
                yield Copy(first, second, name, similarity)

    def could_be_chance(self, first: int, second: int) -> bool:
        """Whether all that two holders share is little enough for that. Code that does not parse can't tell."""
        ours, theirs = self._statements[first], self._statements[second]
        return bool(ours and theirs) and not self._is_beyond_chance(frozenset(ours), frozenset(theirs))

    def _is_beyond_chance(self, ours: frozenset[int], theirs: frozenset[int]) -> bool:
        """The more they differ, the more ways there were for some of their statements to agree."""
        if len(shared := ours & theirs) < MIN_STATEMENTS:
            return False
        if shared not in self._evidence:
            self._evidence[shared] = self._bits(sorted(shared))
        needed = max(MIN_BITS, math.log2(max(1, math.comb(len(self._statements), 2))) + MARGIN_BITS)
        ways = math.log2(math.comb(len(ours | theirs), len(shared))) / 2
        return self._evidence[shared] + (EXACT_BITS * len(shared) if ours == theirs else -ways) >= needed

    def _candidates(self, students: int) -> Iterator[list[tuple[int, str, frozenset[int]]]]:
        later: dict[int, list[int]] = defaultdict(list)  # by statement: the functions that were passed already
        twins: dict[frozenset[int], list[int]] = defaultdict(list)
        for place, function in reversed(list(enumerate(self._functions))):
            holder, _, statements = function
            if holder < students:
                rarest = sorted((len(self._holders[each]), each) for each in statements if later[each])[:RAREST]
                votes = Counter(other for _, each in rarest for other in later[each][-NEIGHBOURS:])
                likely = [other for other, _ in votes.most_common(CANDIDATES)] + twins[statements][-CANDIDATES:]
                yield from ([function, self._functions[other]] for other in dict.fromkeys(likely))
            for each in statements:
                later[each].append(place)
            twins[statements].append(place)

    def _bits(self, shared: list[int]) -> float:
        count, shared = len(self._statements), shared[:MAX_WEIGHED]
        has = np.zeros((len(shared), count), np.float32)
        for row, digest in enumerate(shared):
            has[row, self._holders[digest]] = 1
        others = has[:, has.mean(0) < IN_THE_RING]
        if count - others.shape[1] > most_holders(count):
            return 0
        counts, both = others.sum(1), others @ others.T
        alone = (counts + 0.05) / (others.shape[1] + 1)
        after = (both + alone) / (counts[:, None] + 1)  # [i, j]: the chance of statement j, given statement i
        ranks = np.argsort(np.argsort(counts, kind="stable"))
        chances = np.where(ranks[:, None] < ranks, after, 0).max(0).clip(min=alone)
        return float(np.minimum(-np.log2(chances), [BITS_A_WORD * self._sizes[each] for each in shared]).sum())
