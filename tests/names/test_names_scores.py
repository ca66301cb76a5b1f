"""The trained model's points where there are few classes, so that chance is high and a shuffle can be lucky."""

import shutil

import pytest

from tests.overlays import ROOT
from tests.overlays.names import trained

UNTRAINED = trained("fresh.predict(names)", "fresh = NameClassifier(classes).eval()")


@pytest.mark.parametrize(("edits", "points"), [((), 30), ((UNTRAINED,), 0)])
def test_between_two_classes_only_training_earns_points(submission, grade, tmp_path, edits, points):
    (data := tmp_path / "names").mkdir()
    for path in sorted((ROOT / "data/names").glob("*.txt"))[:2]:
        shutil.copy(path, data)
    report = grade(submission(*edits, assignment="names"), assignments=("names",), keyword="training", data=data)
    assert report.assignments[0].parts[-1].score == points
