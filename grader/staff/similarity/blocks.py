"""What two packages share, block by block, with the matching lines beside each other."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

from ...console import plain
from .functions import Function, Statement
from .traits import Traits

MIN_STATEMENTS = 3
MIN_SIMILARITY = 0.5
MAX_FUNCTIONS = 300  # of each side, the longest first


@dataclass(frozen=True)
class Line:
    number: int
    text: str
    shared: bool


@dataclass(frozen=True)
class Block:
    files: tuple[str, str]
    names: tuple[str, str]  # of the functions; empty where whole files are compared
    rows: list[tuple[Line | None, Line | None]]


def blocks_of(first: Traits, second: Traits, common: Collection[int]) -> list[Block]:
    """The longest first. The statements in `common` are never marked, and nor is a line of any starter."""
    pairs = list(_paired(first.functions, second.functions, common)) or list(_paired(_files(first), _files(second), ()))
    return [_block((first, second), pair, common) for pair in pairs]


def _files(traits: Traits) -> list[Function]:
    """For code that does not parse, a file stands for a function, and its fingerprints for the statements."""
    return [
        Function(name, "", 1, traits.code[name][-1][0], [Statement(digest, 0, *lines) for digest, *lines in prints])
        for name, prints in traits.fingerprints.items()
    ]


def _paired(ours: list[Function], theirs: list[Function], common: Collection[int]) -> Iterator[tuple[Function, ...]]:
    def longest(functions: list[Function]) -> list[tuple[Function, set[int]]]:
        own = [(each, {s.digest for s in each.statements if s.digest not in common}) for each in functions]
        return sorted(own, key=lambda each: -len(each[1]))[:MAX_FUNCTIONS]

    others = longest(theirs)
    for function, digests in longest(ours):
        other, more = max(others, key=lambda each: len(digests & each[1]), default=(function, set()))
        least = MIN_SIMILARITY * min(len(digests), len(more)) if function.name else 0
        if len(digests & more) >= max(MIN_STATEMENTS, least):
            yield function, other


def _block(sides: tuple[Traits, Traits], pair: tuple[Function, ...], common: Collection[int]) -> Block:
    shared = set.intersection(*({s.digest for s in each.statements if s.digest not in common} for each in pair))
    lines, keys = [], []
    for traits, function in zip(sides, pair, strict=True):
        spans = [(s.digest, range(s.first, s.last + 1)) for s in function.statements if s.digest in shared]
        marked = {number for _, span in spans for number in span} - set(traits.given.get(function.file, ()))
        own = [(n, text) for n, text in traits.code.get(function.file, ()) if function.first <= n <= function.last]
        starts = {span.start: digest for digest, span in spans}
        lines.append([Line(number, plain(text.expandtabs(4)), number in marked) for number, text in own])
        keys.append([starts.get(number, object()) for number, _ in own])
    rows: list[tuple[Line | None, Line | None]] = []
    for _, start, stop, other_start, other_stop in SequenceMatcher(None, keys[0], keys[1]).get_opcodes():
        rows += zip_longest(lines[0][start:stop], lines[1][other_start:other_stop])
    return Block((pair[0].file, pair[1].file), (pair[0].name, pair[1].name), rows)
