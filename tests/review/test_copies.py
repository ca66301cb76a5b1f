"""A copy of one function is found, whatever its names and layout, and independent work is no lead."""

from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.staff.similarity.blocks import blocks_of
from grader.staff.similarity.functions import functions_of
from grader.staff.similarity.leads import Source, find_leads
from grader.staff.similarity.traits import Starter, traits_of
from tests.review.solutions import STARTER, copied_search, own_search, solution


@pytest.fixture
def compare(tmp_path):
    def run(solutions, **starters):
        traits = {}
        for number, code in enumerate(solutions):
            (tmp_path / "language.py").write_text(code, encoding="utf-8")
            starter = Starter({"language.py": STARTER} | starters)
            traits[str(number)] = traits_of({"language.py": tmp_path / "language.py"}, starter)
        leads = find_leads([Source(key, key) for key in traits], [], None, traits.get)
        pairs = {(int(lead.first.key), int(lead.second.key)): lead for lead in leads.pairs}
        return {pair: blocks_of(traits[str(pair[0])], traits[str(pair[1])], leads.common) for pair in pairs}

    return run


def generated(seed, count, sources):
    return [
        solution(f"{seed} {n}", copied_search(f"{seed} {sources[n]}") if n in sources else None) for n in range(count)
    ]


@pytest.mark.parametrize("seed", [100, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(101, 110))])
def test_a_class_of_200(compare, seed):
    sources = {199 - number: number for number in range(40)}
    found, planted = compare(generated(seed, 200, sources)).keys(), {(b, a) for a, b in sources.items()}
    assert len(found & planted) >= 38 and found <= planted


def test_four_share_one_search_and_two_another(compare):
    found = compare(generated(100, 13, {1: 0, 2: 0, 3: 0, 5: 4}))
    assert found.keys() == {*combinations(range(4), 2), (4, 5)}
    block = found[4, 5][0]
    paired = [(ours, theirs) for ours, theirs in block.rows if ours and ours.shared]
    assert block.names == ("beam_search", "beam_search") and len(paired) > 10
    assert all(theirs.shared for _, theirs in paired)


def test_a_copy_with_lines_added_and_left_out(compare):
    solutions = generated(100, 13, {1: 0})
    *kept, _ = solutions[1].rstrip().split("\n    return")
    solutions[1] = "\n    return".join(kept) + "\n    seen = {len(x) for x in vocab}\n    return sorted(seen)\n"
    assert compare(solutions).keys() == {(0, 1)}


def test_code_from_any_starter_is_never_marked(compare):
    given = "\n".join(own_search("100 0").split("\n")[:9])  # an older handout had the search's first lines
    found = compare(generated(100, 13, {1: 0}), **{"1/search.py": given + "\n" + " " * 24 + "pass"})
    marked = {line.text.strip() for block in found[0, 1] for line, _ in block.rows if line and line.shared}
    assert len(marked) > 5 and marked.isdisjoint(map(str.strip, (given + STARTER).split("\n")))


def test_a_copy_that_does_not_parse_is_compared_as_a_file(compare):
    solutions = generated(100, 13, {})
    [block] = compare([*solutions, solutions[0] + "def ("])[0, 13]
    assert sum(bool(line and line.shared) for line, _ in block.rows) > 20


@given(st.integers())
def test_names_comments_and_layout_change_no_statement(seed):
    [own], [copy] = (functions_of("", code(seed)) for code in (own_search, copied_search))
    assert [each.digest for each in own.statements] == [each.digest for each in copy.statements]


@pytest.mark.parametrize("body", ["1" + " + 1" * 2000, "lambda: 0 if x else (yield)", "0x" + "f" * 5000, "'\\ud800'"])
def test_odd_code_is_read_without_an_error(body):
    assert len(functions_of("", f"def f(x):\n    return {body}\n")) <= 1
