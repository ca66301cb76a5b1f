"""What the class's page shows: similar pairs, side by side, and groups with identical weights or code."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...checking.tampering import Sign
from .search import MIN_SHARED, Hashes, Index, compare, half
from .traits import Traits

SIDE_BY_SIDE = 25
SHOWN_LINES = 200
SHOWN_WIDTH = 200
CONTEXT = 2


@dataclass(frozen=True)
class Source:
    """A student's package, an earlier term's, or the reference. Only one at a time is held in memory."""

    label: str
    traits: Callable[[], Traits]


@dataclass(frozen=True)
class Line:
    number: int | None  # None for a file's name, and for a gap
    text: str
    shared: bool = False


@dataclass
class Lead:
    first: str
    second: str
    shared: int
    similarity: float
    sides: list[list[Line]] = field(default_factory=list)


@dataclass
class Leads:
    pairs: list[Lead]  # the most similar first
    identical: list[tuple[str, list[str]]]  # what is the same, and whose it is
    signs: list[tuple[str, list[Sign]]]  # whose code may mislead the checks, and where


def find_leads(students: Sequence[Source], earlier: Sequence[Source], reference: Source | None) -> Leads:
    sources = [*students, *earlier, *filter(None, [reference])]
    hashes: list[Hashes] = []
    holders: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    signs = []
    for place, source in enumerate(sources):
        traits = source.traits()
        if traits.signs and place < len(students):
            signs.append((source.label, [Sign(*sign) for sign in traits.signs]))
        hashes.append(np.unique(np.array([row[0] for rows in traits.fingerprints.values() for row in rows], np.uint32)))
        for name, digest in traits.weights.items():
            holders["weights", digest][place] = name
        if len(hashes[-1]) >= MIN_SHARED:  # the search passes over code that much of the class has, and this does not
            holders["code", hashlib.sha256(hashes[-1].tobytes()).hexdigest()][place] = "but for names and comments"
    index = Index(hashes[: len(students) + len(earlier)])
    pairs = list(index.pairs(len(students)))
    ours = len(sources) - 1 if reference else None
    if ours is not None:  # however many have it
        pairs += filter(None, (compare(place, ours, hashes[place], hashes[ours]) for place in range(len(students))))
    pairs.sort(key=lambda pair: (-round(pair.similarity, 2), -pair.shared, pair.first, pair.second))
    leads = [Lead(sources[p.first].label, sources[p.second].label, p.shared, p.similarity) for p in pairs]
    for lead, pair in zip(leads[:SIDE_BY_SIDE], pairs, strict=False):
        mine = hashes[pair.first] if pair.second == ours else index.telling(pair.first)
        shared = set(np.intersect1d(mine, hashes[pair.second]).tolist())
        lead.sides = [_excerpt(sources[place].traits(), shared) for place in (pair.first, pair.second)]
    identical = [
        (f"{kind} ({next(iter(group.values()))})", [sources[place].label for place in group])
        for (kind, _), group in holders.items()
        if len(group) > 1 and min(group) < len(students)
        if ours in group or sum(place < len(students) for place in group) <= half(len(students))
    ]
    return Leads(leads, identical, signs)


def _excerpt(traits: Traits, shared: set[int]) -> list[Line]:
    """The lines with a shared fingerprint, and a few round them."""
    excerpt = []
    for name, lines in traits.code.items():
        spans = [range(first, last + 1) for value, first, last in traits.fingerprints[name] if value in shared]
        marked = {number for span in spans for number in span}
        near = {number + step for number in marked for step in range(-CONTEXT, CONTEXT + 1)}
        if marked:
            excerpt.append(Line(None, name))
            excerpt += [Line(n, text[:SHOWN_WIDTH], n in marked) for n, text in lines if n in near]
    rest = [Line(None, f"and {len(excerpt) - SHOWN_LINES} more lines")] if len(excerpt) > SHOWN_LINES else []
    return excerpt[:SHOWN_LINES] + rest
