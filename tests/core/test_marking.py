"""However strict a part is, its checks add up to its points, and more mistakes never earn more."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.checking import Assignment, Ramp
from grader.marking import marked
from grader.results import CheckResult

SHARES = st.sampled_from([0, 0.3, 1])


def mark(shares, strictness, **options):
    part = Assignment("a", "A", 1, (), None, None).part("p", 20, strictness=strictness, **options)
    for number in range(len(shares)):
        part.check(points=1)(type(f"c{number}", (), {"__doc__": "A check"}))
    results = [
        CheckResult(f"c{number}", "", "failed", share or 0, 20 / len(shares), cause="unwritten" * (share is None))
        for number, share in enumerate(shares)
    ]
    return marked(part, results)


def score(results):
    return sum(each.share * each.points for each in results)


@given(st.lists(SHARES, min_size=1, max_size=8), st.floats(1, 3))
def test_the_checks_add_up(shares, strictness):
    results = mark(shares, strictness)
    assert sum(each.points for each in results) == pytest.approx(20)
    assert score(results) == pytest.approx(20 * (sum(shares) / len(shares)) ** strictness)
    assert [each.share in (0, 1) for each in results] == [share in (0, 1) for share in shares]
    assert score(mark([0, *shares[1:]], strictness)) <= score(results) + 1e-9


def test_a_trained_models_ramp_is_left_alone():
    *code, trained = mark([1, 0, 1, 0.5], 2, targets={"nll": Ramp(2, 1)})
    assert (trained.share, trained.points) == (0.5, 5) and score(code) == pytest.approx(15 * 4 / 9)


def test_unwritten_code_costs_just_its_share():
    assert score(mark([1, 1, None, None], 2)) == 10
    assert score(mark([1, 0, None, None], 2)) == pytest.approx(2.5)
