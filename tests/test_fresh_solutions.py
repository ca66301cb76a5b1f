"""Solutions that were written from the handout alone, laid over the handout as it is now."""

import shutil
from pathlib import Path

import pytest

from grader import assignments
from grader.course import Course
from grader.staff.assignment_setup import load_setup
from grader.staff.handout.code import collect_code
from tests.overlays import ROOT

NAMES = sorted(assignments.available())


@pytest.fixture
def solved(tmp_path):
    for name, contents in collect_code([load_setup(name) for name in NAMES], Course()).files.items():
        if name.startswith("homework/"):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(contents.read_bytes() if isinstance(contents, Path) else contents.encode())
    (tmp_path / "data").symlink_to(ROOT / "data")
    return shutil.copytree(ROOT / "tests/fresh/solutions", tmp_path / "homework", dirs_exist_ok=True)


def test_they_earn_full_marks_outside_training(solved, grade):
    report = grade(solved)
    lost = [(each.name, part.name) for each in report.assignments for part in each.parts if part.score < part.max_score]
    assert sorted(lost) == [(name, "training") for name in NAMES]
    assert not report.incomplete


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_they_train_weights_that_the_grader_scores(name, solved, grade, python):
    done = python("-m", load_setup(name).command, "--seconds=3", cwd=solved.parent)
    assert done.returncode == 0, done.stderr
    [graded] = grade(solved, assignments=(name,)).assignments
    assert graded.parts[-1].name == "training" and graded.parts[-1].metrics


@pytest.mark.slow
@pytest.mark.parametrize("name", ["charrnn", "dictionary", "translation"])
def test_the_sheets_recipe_earns_them_full_marks_with_no_warning(name, solved, grade, python):
    setup = load_setup(name)
    done = python("-m", setup.command, *setup.flags(), "--seed=2", cwd=solved.parent)
    assert done.returncode == 0 and "warning" not in done.stdout + done.stderr, done.stdout + done.stderr
    [graded] = grade(solved, assignments=(name,)).assignments
    assert graded.score == graded.max_score, graded.parts[-1].metrics
