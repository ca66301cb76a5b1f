"""Every wrong solution loses points in its own part and is told why; every right one gets full marks."""

import pytest

from tests.overlays import ROOT, module_of, right

SPREAD = 16  # the quick suite takes the reference and every sixteenth overlay


def cases():
    for assignment in sorted(path.stem for path in ROOT.glob("tests/overlays/[a-z]*.py")):
        for index, overlay in enumerate([right("reference"), *module_of(assignment).OVERLAYS]):
            marks = [pytest.mark.slow] if index % SPREAD else []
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
        part.name: [(each.name, each.message, each.hint, each.traceback) for each in part.checks if each.share < 1]
        for part in report.assignments[0].parts
        if part.score < part.max_score
    }
    assert not report.incomplete, said
    assert set(said) <= {overlay.part, *overlay.also}, said
    if overlay.part:
        assert overlay.part in said, f"it lost nothing in {overlay.part}"
        [part] = [part for part in report.assignments[0].parts if part.name == overlay.part]
        told = " ".join(f"{check.message} {check.hint}" for check in part.checks if check.status != "skipped")
        assert overlay.says.lower() in told.lower(), said[overlay.part]
    else:
        assert report.score == 100
