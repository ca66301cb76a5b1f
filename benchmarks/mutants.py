"""The mutants of an assignment's graded code, made with mutmut's operators."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import accumulate
from pathlib import Path

import libcst as cst
import libcst.matchers as m
from libcst.metadata import MetadataWrapper, WhitespaceInclusivePositionProvider
from mutmut.mutation.mutators import mutation_operators

from grader.staff.assignment_setup import AssignmentSetup
from grader.staff.handout.markers import find_blocks, strip

TRAINING_LOOP = "train.py"  # its check only gives advice
# An error's wording is not graded, and mutmut leaves these two calls alone.
LEFT_ALONE = m.Raise() | m.Call(func=m.Name("len") | m.Name("isinstance"))


@dataclass(frozen=True)
class Mutant:
    part: str
    path: Path
    line: int
    name: str  # the function, and its changed line
    source: str


def mutants_of(setup: AssignmentSetup, package: Path) -> Iterator[Mutant]:
    folder = (package / setup.weights).parent
    for part, patterns in setup.code.items():
        for file, _, functions in (pattern.partition(":") for pattern in patterns):
            if file != TRAINING_LOOP:
                yield from _mutants_in(folder / file, functions, part)


def _graded_lines(source: str, label: str, functions: str) -> set[int]:
    """Those of the functions' solution blocks."""
    removed = strip(source, label, lambda function: fnmatchcase(function, functions)).removed
    return {number for block in find_blocks(source, label) if block.start not in removed for number in block}


def _nodes(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    if not m.matches(node, LEFT_ALONE):
        yield node
        for child in node.children:
            yield from _nodes(child)


def _mutants_in(path: Path, functions: str, part: str) -> Iterator[Mutant]:
    source = path.read_text(encoding="utf-8")
    graded, seen = _graded_lines(source, path.name, functions), {source}
    offsets = [0, 0, *accumulate(map(len, source.splitlines(keepends=True)))]  # of each line, counted from 1
    defined = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)]
    owners = {line: each.name for each in reversed(defined) for line in range(each.lineno, (each.end_lineno or 0) + 1)}
    wrapper = MetadataWrapper(cst.parse_module(source))
    spans = wrapper.resolve(WhitespaceInclusivePositionProvider)
    for node in _nodes(wrapper.module):
        if node not in spans or spans[node].start.line not in graded or spans[node].start.line not in owners:
            continue
        line = spans[node].start.line
        start, end = (offsets[edge.line] + edge.column for edge in (spans[node].start, spans[node].end))
        for changed in (
            new for kind, _, mutate in mutation_operators if isinstance(node, kind) for new in mutate(node)
        ):
            code = wrapper.module.code_for_node(changed)
            if (mutated := source[:start] + code + source[end:]) not in seen:
                seen.add(mutated)
                text = source[offsets[line] : start] + code + source[end:].partition("\n")[0]
                yield Mutant(part, path, line, f"{owners[line]}: {' '.join(text.partition('  #')[0].split())}", mutated)
