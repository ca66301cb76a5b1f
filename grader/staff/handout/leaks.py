"""Finds code from a solution block that stands elsewhere in the handout, such as in a check or a sheet."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from .markers import Stripped

RUN = 30  # tokens in a row: about two lines. Shorter runs are idioms, such as a step of an optimizer
SHORTEST = 15  # a block of fewer tokens than a run counts only whole, and only from this size
_NOT_LOGIC = re.compile(r'""".*?"""|#[^\n]*|^[ \t]*(?:from|import|class|@)[^\n]*|^[ \t]*def .*?:$', re.S | re.M)


@dataclass(frozen=True)
class Leak:
    block: str  # file and line
    place: str
    is_given: bool  # it stands in the solution of a part that is given


def find_leaks(marked: Mapping[str, Stripped], texts: Mapping[str, str]) -> list[Leak]:
    """`marked` has the reference's files, and `texts` the handout's."""
    secrets: dict[tuple[str, ...], str] = {}
    for label, stripped in marked.items():
        for line, code in stripped.removed.items():
            if len(tokens := _tokens(_NOT_LOGIC.sub("", code))) >= SHORTEST:
                secrets |= dict.fromkeys(_runs(tokens, [min(RUN, len(tokens))]), f"{label}:{line}")
    lengths, leaks = {len(run) for run in secrets}, []
    for place, text in texts.items():
        shown = marked[place].shown if place in marked else []
        given = {run for code in shown for run in _runs(_tokens(code), lengths)}
        leaks += [Leak(secrets[run], place, run in given) for run in _runs(_tokens(text), lengths) if run in secrets]
    return list(dict.fromkeys(leaks))


def _tokens(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+|\S", re.sub(r"  # [^\n]*", "", text)))


def _runs(tokens: tuple[str, ...], lengths: Iterable[int]) -> Iterator[tuple[str, ...]]:
    return (tokens[start : start + length] for length in lengths for start in range(len(tokens) - length + 1))
