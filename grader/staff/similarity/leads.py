"""The class's leads: pairs with similar code or a shared function, and groups with identical weights or code."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...checking.tampering import Sign
from .copies import FunctionIndex
from .search import MIN_SHARED, Hashes, Index, compare, half, most_holders
from .traits import Traits

PLAIN = 0.7  # two packages that are less similar than this are a lead only if their statements bear it out


@dataclass(frozen=True)
class Source:
    """A student's package, an earlier term's, or the reference."""

    key: str  # in the store
    label: str


@dataclass
class Lead:
    first: Source
    second: Source
    overall: float = 0  # the share of the shorter one's code that the other has too, if that alone is a lead
    functions: dict[str, float] = field(default_factory=dict)  # the same, for each function that is one

    @property
    def similarity(self) -> float:
        return self.overall or max(self.functions.values())

    @property
    def kind(self) -> str:
        return "similar code" if self.overall else f"similar function ({', '.join(self.functions)})"

    @property
    def name(self) -> str:
        return name_of("pair", self.first, self.second)


@dataclass
class Leads:
    pairs: list[Lead]  # those with similar code first, and the most similar first
    identical: list[tuple[str, list[Source]]]  # what is the same, and whose it is
    signs: list[tuple[Source, list[Sign]]]  # whose code may mislead the checks, and where
    common: set[int]  # the statements that most of the class has


def name_of(what: str, *sources: Source) -> str:
    """A lead's name. It is the same in every run, for a verdict to go by."""
    return hashlib.sha256(repr([what, sorted(each.key for each in sources)]).encode()).hexdigest()[:12]


def find_leads(
    students: Sequence[Source], earlier: Sequence[Source], reference: Source | None, read: Callable[[str], Traits]
) -> Leads:
    """`read` gives the traits for a key. Only one package's are held in memory at a time."""
    sources = [*students, *earlier, *filter(None, [reference])]
    hashes: list[Hashes] = []
    holders: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    signs, functions = [], FunctionIndex()
    for place, source in enumerate(sources):
        traits = read(source.key)
        functions.add(traits.functions)
        if traits.signs and place < len(students):
            signs.append((source, [Sign(*sign) for sign in traits.signs]))
        hashes.append(np.unique(np.array([row[0] for rows in traits.fingerprints.values() for row in rows], np.uint32)))
        for name, digest in traits.weights.items():
            holders["weights", digest][place] = name
        if len(hashes[-1]) >= MIN_SHARED:  # the search passes over code that much of the class has, and this does not
            holders["code", hashlib.sha256(hashes[-1].tobytes()).hexdigest()][place] = "except for names and comments"
    pairs = list(Index(hashes[: len(students) + len(earlier)]).pairs(len(students)))
    ours = len(sources) - 1 if reference else None
    if ours is not None:  # however many have it
        pairs += filter(None, (compare(place, ours, hashes[place], hashes[ours]) for place in range(len(students))))
    pairs = [p for p in pairs if p.similarity >= PLAIN or not functions.could_be_chance(p.first, p.second)]
    leads = {(p.first, p.second): Lead(sources[p.first], sources[p.second], p.similarity) for p in pairs}
    for copy in functions.copies(len(students)):
        lead = leads.setdefault((copy.first, copy.second), Lead(sources[copy.first], sources[copy.second]))
        lead.functions[copy.name] = copy.similarity
    order = sorted(leads, key=lambda pair: (not leads[pair].overall, -round(leads[pair].similarity, 2), pair))
    identical = [
        (f"{kind} ({next(iter(group.values()))})", [sources[place] for place in group])
        for (kind, _), group in holders.items()
        if len(group) > 1 and min(group) < len(students)
        if ours in group or sum(place < len(students) for place in group) <= half(len(students))
    ]
    common = functions.held_by_more_than(max(half(len(sources)), most_holders(len(sources))))
    return Leads([leads[pair] for pair in order], identical, signs, set(common))
