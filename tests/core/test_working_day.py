"""--watch, progress, grading one file or stub, and pytest."""

import os
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from grader.changes import EVERYTHING, affected_names
from grader.selection import split_path
from grader.settings import Settings
from grader.watch import Watcher
from tests.core.test_explain import OFF_BY_ONE
from tests.core.test_unruly import misbehaving
from tests.overlays import ROOT, append, delete, replace

CODE = tuple(f"language.{part}" for part in ("log_likelihood", "sample_random", "tcn"))


@pytest.mark.parametrize(
    ("rest", "old", "new", "affected"),
    [
        ("def g(): return f()\ndef h(): pass", "1", "2", {"f", "g"}),
        ("def g(): return f()", "return 1", "return (1)  # a remark", set()),
        ("from .a import f as k\nclass C:\n    def m(self): k()", "1", "2", {"f", "k", "C"}),
        ("def g(): return globals()['f']()", "1", "2", {"f", "g"}),
        ("SIZE = f()", "1", "2", {"f", "homework.a"}),
        ("class C:\n    size = f()", "1", "2", {"f", "C", "homework.a"}),
        ("if __name__ == '__main__': f()", "1", "2", {"f"}),
        ("SIZE = 5", "5", "6", {"homework.a"}),
        ("", "return 1", "return (", {EVERYTHING}),
    ],
)
def test_what_a_change_can_affect(rest, old, new, affected):
    source = f"def f():\n    return 1\n{rest}\n"
    assert affected_names({"a.py": source.encode()}, {"a.py": source.replace(old, new).encode()}) == affected


def test_watching_grades_only_what_changed_and_agrees_with_a_cold_run(submission, launcher, grade):
    package = submission()
    watcher = Watcher(package, launcher, Settings(parts=CODE))
    watcher.grade()
    assert watcher.grade() is None
    for edit, regraded in (
        (OFF_BY_ONE, {"log_likelihood"}),
        (
            replace("language.py", "len(text) < max_length", "len(text) <= max_length"),
            {"log_likelihood", "sample_random"},
        ),
        (append("utils.py", "vocab = vocab[::-1]"), {"log_likelihood", "sample_random", "tcn"}),
    ):
        edit(package)
        seen = set()
        report = watcher.grade(on_part=lambda _, part, seen=seen: seen.add(part.name))
        assert seen == regraded
        assert report.to_json() == grade(package, parts=CODE).to_json()


def test_the_command_grades_again_on_a_save_and_says_what_changed(submission, tmp_path, small_data):
    package = submission(OFF_BY_ONE)
    command = [sys.executable, "-m", "grader", package, "-k", "log_likelihood", "--watch", "--data", small_data]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, encoding="utf-8") as process:

        def screen():
            lines = [process.stdout.readline()]
            while lines[-1] and "Save a file" not in lines[-1]:
                lines.append(process.stdout.readline())
            return "".join(lines)

        try:
            assert "Next: fix log_likelihood, at homework/language.py:" in screen()
            replace("language.py", "i + 1]", "i]")(package)
            assert "10/10  +5.35 since the last run" in screen()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 130


def test_a_file_or_a_stubs_name_selects_its_parts(submission, grade):
    package = submission(misbehaving("return 0"), append("models.py", "del TCN.forward"))
    folder, file = split_path(package / "models.py")
    assert (folder, file) == (package.resolve(), "models.py")
    for options in ({"file": file}, {"keyword": "CausalConv1dBlock"}):
        assert [part.name for part in grade(package, **options).assignments[0].parts] == ["tcn"]
    assert split_path(ROOT / "homework/names/model.py") == (ROOT / "homework", "names/model.py")


@pytest.mark.parametrize(
    "edits",
    [
        pytest.param([], id="reference", marks=pytest.mark.slow),
        pytest.param([misbehaving("raise NotImplementedError")], id="stub", marks=pytest.mark.slow),
        pytest.param([OFF_BY_ONE], id="wrong"),
    ],
)
def test_pytest_and_the_grader_agree(edits, submission, grade, python, small_data):
    package = submission(*edits)
    small_data.rename(package.with_name("data"))
    package.with_name("pytest.ini").write_text("[pytest]\n", encoding="utf-8")
    package.with_name("test_homework.py").write_text("from grader.pytest_checks import *\n", encoding="utf-8")
    python(
        "-m",
        "pytest",
        "-k",
        "language.log_likelihood or language.sample_random",
        "--junitxml=r.xml",
        cwd=package.parent,
    )
    tests = {
        case.get("name"): case.findtext("failure")
        for case in ElementTree.parse(package.with_name("r.xml")).iter("testcase")
    }
    for part in grade(package, parts=CODE[:2]).assignments[0].parts:
        for check in part.checks:
            said = tests.pop(f"test_check[language.{part.name}.{check.name}]")
            assert said is None if check.status == "passed" else check.message in said and check.hint in said
    assert not tests


def test_a_parts_name_grades_that_part_alone(submission, grade):
    """A check of beam_search has average_log_likelihood in its title."""
    [language] = grade(submission(), keyword="log_likelihood").assignments
    assert [part.name for part in language.parts] == ["log_likelihood"]


def test_stubs_are_listed_before_missing_weights(submission, python, tmp_path, small_data):
    stub = append("language.py", "def sample_random(model, max_length=100):\n    raise NotImplementedError\n")
    package = submission(stub, delete("tcn.th"))
    said = python("-m", "grader", package, "--data", small_data, cwd=tmp_path).stdout
    assert said.index("sample_random is not written yet") < said.index("there are no weights")
