"""The language checks are fair at any seed."""

import pytest

from grader.assignments.language.builtin import VALIDATION
from grader.datasets.addresses import addresses
from tests.overlays.language import OVERLAYS

RIGHT = [overlay for overlay in OVERLAYS if not overlay.part]


@pytest.mark.parametrize("seeds", [range(2), pytest.param(range(2, 200), marks=pytest.mark.slow)], ids=["2", "198"])
def test_the_statistical_checks_never_fail_the_reference(seeds, submission, grade):
    package = submission()
    for seed in seeds:
        report = grade(package, keyword="frequencies", seed=seed)
        assert report.score == report.max_score > 4, seed


@pytest.mark.slow
@pytest.mark.parametrize("overlay", [each for each in RIGHT if "beam" in each.name or "texts" in each.name])
def test_each_reading_of_beam_search_passes_at_other_seeds(overlay, submission, grade):
    package = submission(*overlay.edits)
    for seed in (1, 2, 3):
        assert grade(package, keyword="beam_search", seed=seed).score == 20, seed


def test_the_built_in_text_is_the_presidents_own_words():
    spoken = {address.name: address for address in addresses()}
    assert set(VALIDATION) <= spoken.keys() and not any("Obama" in name for name in VALIDATION)
    text = "\n".join(spoken["2024-Biden-1"].paragraphs())
    assert len(text) > 30_000 and "[" not in text and "Audience members. " not in text
