import json
import shutil
import sys

import pytest

from grader.staff import __main__ as commands
from grader.staff.handout import command as handout
from tests.overlays import ROOT
from tests.setup.samples import speeches


@pytest.fixture
def office(in_the_checkout, tmp_path, monkeypatch):
    """An instructor's empty working folder, with the built-in data."""
    (tmp_path / "data").symlink_to(ROOT / "data")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def staff(office, monkeypatch):
    """staff("data", ...) runs the command here, in this process. Its errors are raised."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["grader.staff", *map(str, arguments)])
        return commands.main()

    return run


@pytest.fixture
def small_course(office, staff):
    """course/ with a little text for the language assignment, and targets that the reference meets."""
    (office / "own").mkdir()
    (office / "own/speeches.txt").write_text(speeches(), encoding="utf-8")
    (office / "own/targets.json").write_text(json.dumps({"nll": {"zero": 3, "full": 2}}), encoding="utf-8")
    (office / "course").mkdir()
    (office / "course/secret").write_text("0" * 64, encoding="utf-8")
    assert staff("data", "--from", "own", "-a", "language") == 0
    return office / "course"


@pytest.fixture
def unproved(monkeypatch):
    """For tests of what a handout holds: proving one takes most of the time."""
    for name in ("prove_stubs", "prove_reference"):
        monkeypatch.setattr(handout, name, lambda *_: None)


@pytest.fixture
def clone(tmp_path):
    """A copy of the project's source that a test may change."""
    ignore = shutil.ignore_patterns("__pycache__", "weights.th")
    for name in ("homework", "seqlab", "grader", "docs"):
        shutil.copytree(ROOT / name, tmp_path / "clone" / name, ignore=ignore)
    for name in ("bundle.py", "setup.cfg", "course.toml"):
        shutil.copy(ROOT / name, tmp_path / "clone")
    return tmp_path / "clone"
