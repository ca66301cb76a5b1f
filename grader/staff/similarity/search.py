"""Finds the pairs that share fingerprints, without comparing every pair."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint32]  # sorted, and each once

NEIGHBOURS = 10  # of those who hold a fingerprint, each is tried against the next few only
CANDIDATES = 3  # and then compared in full with the likeliest few
ALWAYS_RARE = 10  # a fingerprint is the usual way to write something once more students than this have it,
COMMON_SHARE = 0.2  # and more than this share of them
MIN_SHARED = 30  # about ten lines
MIN_SIMILARITY = 0.4


@dataclass(frozen=True)
class Pair:
    first: int
    second: int
    shared: int
    similarity: float  # the share of the shorter one's fingerprints that the other has too


def half(count: int) -> float:
    """What more of a class has than this was given to it, by us or by somebody else. A pair is never that many."""
    return max(2, count / 2)


def most_holders(count: int) -> float:
    """What more of a class has than this is the usual way to write it."""
    return min(max(ALWAYS_RARE, COMMON_SHARE * count), half(count))


def compare(first: int, second: int, ours: Hashes, theirs: Hashes) -> Pair | None:
    shared = len(np.intersect1d(ours, theirs, assume_unique=True))
    if shared < max(MIN_SHARED, MIN_SIMILARITY * min(len(ours), len(theirs))):
        return None
    return Pair(first, second, shared, shared / min(len(ours), len(theirs)))


class Index:
    """Every fingerprint with its holders, in one sorted array: 8 bytes each."""

    def __init__(self, documents: Sequence[Hashes]) -> None:
        self._documents = documents
        self._postings = np.empty(sum(map(len, documents)), np.uint64)
        end = 0
        for holder, hashes in enumerate(documents):
            self._postings[end : (end := end + len(hashes))] = _postings(hashes, holder)
        self._postings.sort()

    def telling(self, holder: int) -> Hashes:
        """The document's fingerprints, less those that much of the class has."""
        hashes = self._documents[holder]
        return hashes[self._holders(hashes) <= most_holders(len(self._documents))]

    def pairs(self, count: int) -> Iterator[Pair]:
        """The similar pairs whose first member is among the first `count` documents."""
        for first in range(count):
            ours = self.telling(first)
            places = self._postings.searchsorted(_postings(ours, first))[:, None] + np.arange(1, NEIGHBOURS + 1)
            following = self._postings[places.clip(max=len(self._postings) - 1)]
            same = (following >> np.uint64(32) == ours[:, None]) & (places < len(self._postings))
            rarity = np.broadcast_to(1 / self._holders(ours)[:, None], same.shape)
            others, which = np.unique(following[same].astype(np.uint32), return_inverse=True)
            likeliest = np.argsort(-np.bincount(which, rarity[same]), kind="stable")[:CANDIDATES]
            for second in others[likeliest].tolist():
                if pair := compare(first, second, ours, self.telling(second)):
                    yield pair

    def _holders(self, hashes: Hashes) -> NDArray[np.intp]:
        first, last = (self._postings.searchsorted(_postings(hashes, holder)) for holder in (0, 2**32 - 1))
        return last - first


def _postings(hashes: Hashes, holder: int) -> NDArray[np.uint64]:
    return hashes.astype(np.uint64) << np.uint64(32) | np.uint64(holder)
