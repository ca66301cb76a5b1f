"""Every wrong solution loses points in its own part and is told why; every right one gets full marks."""

import re
import zlib

import pytest

from tests.overlays import ROOT, module_of, right

SPREAD = 16  # the quick suite takes the reference and one overlay in 16, chosen by its name


def cases():
    for assignment in sorted(path.stem for path in ROOT.glob("tests/overlays/[a-z]*.py")):
        for overlay in [right("reference"), *module_of(assignment).OVERLAYS]:
            marks = [pytest.mark.slow] if overlay.edits and zlib.crc32(overlay.name.encode()) % SPREAD else []
            yield pytest.param(assignment, overlay, id=f"{assignment}-{overlay.name}", marks=marks)


@pytest.mark.parametrize(("assignment", "overlay"), list(cases()))
def test_overlay(assignment, overlay, submission, grade, pytestconfig, tmp_path):
    keyword = overlay.part if pytestconfig.getoption("--own-part") else ""
    data = ROOT / "data"
    if overlay.edits and overlay.part != "training":
        (data := tmp_path / assignment).mkdir()
        module_of(assignment).write_small_data(data)
    package = submission(*overlay.edits, assignment=assignment)
    report = grade(package, assignments=(assignment,), keyword=keyword, data=data)
    said = {
        part.name: [
            (each.name, each.score, each.message, each.hint or each.advice) for each in part.checks if each.share < 1
        ]
        for part in report.assignments[0].parts
        if part.score < part.max_score
    }
    assert not report.incomplete, said
    assert set(said) <= {overlay.part, *overlay.also}, said
    if overlay.part:
        assert overlay.part in said, f"it lost nothing in {overlay.part}"
        [part] = [part for part in report.assignments[0].parts if part.name == overlay.part]
        lost = [check for check in part.checks if check.status in ("failed", "partial")]
        told = " ".join(f"{check.message} {check.hint} {check.advice}" for check in lost).lower()
        assert all(word.lower() in told and word != "expected" for word in overlay.says), said[overlay.part]
        assert overlay.fair[0] <= part.score <= overlay.fair[1], (part.score, said[overlay.part])
        assert all(re.fullmatch(r"homework/\S+\.py:\d+", check.where) for check in lost)
    else:
        assert report.score == 100
