"""What users stored with release 0.1.0 opens whole. The slow tests make it afresh, and the quick ones use a sample."""

import json
import shutil
from pathlib import Path

import pytest

from grader import assignments
from grader.staff import __main__ as commands
from grader.staff.assignment_setup import load_setup
from grader.staff.handout import command as handout
from grader.update.__main__ import update
from tests.overlays import ROOT
from tests.setup.samples import contents, unzip
from tests.stored.making import ANSWER, BATCH, MARKS, SAMPLE, check_out, make, read_rows, run, unpack


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return check_out(tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="module", params=["sample", pytest.param("made afresh", marks=pytest.mark.slow)])
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    if request.param == "sample":
        with SAMPLE.open("rb") as file:
            unpack(file, folder)
    else:
        make(request.getfixturevalue("release"), folder)
    return folder


@pytest.fixture
def office(in_the_checkout, stored, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(stored, tmp_path / "office"))
    return Path.cwd()


@pytest.fixture
def staff(monkeypatch):
    """Its handouts are not proved: the tests grade them."""
    for name in ("prove_stubs", "prove_reference"):
        monkeypatch.setattr(handout, name, lambda *_: None)

    def command(words):
        monkeypatch.setattr("sys.argv", ["grader.staff", *words.split()])
        return commands.main()

    return command


def assert_grades_as_it_did(report):
    [before], [now] = json.loads(Path("report.json").read_bytes())["assignments"], report.assignments
    assert {part.name: part.score for part in now.parts} == pytest.approx(
        {part["name"]: part["score"] for part in before["parts"]}, abs=0.5
    )
    assert 0 < now.parts[-1].score < now.parts[-1].max_score  # so the weights and the targets both count


def test_a_bundle(office, grade):
    assert_grades_as_it_did(grade(office / "zips/ana.zip", data=office / "student/data"))


def test_a_handout_with_work_and_a_run_in_it(office, staff, grade):
    before = contents(office / "student")
    assert staff("handout new.zip") == 0
    new = unzip("new.zip", office)
    assert update(new, office / "student") == 0
    assert contents(office / "student") == before
    assert ANSWER in (new / "homework/answers.md").read_text(encoding="utf-8")
    assert_grades_as_it_did(grade(new / "homework", data=new / "data"))
    curves = new / "log/language/first/curves.csv"
    points = curves.read_text(encoding="utf-8").splitlines()
    assert "After 90 steps" in run(new, "-m homework.train --restore --steps 90", new)
    assert curves.read_text(encoding="utf-8").splitlines()[: len(points)] == points


def test_a_course_folder(office, staff):
    before = contents(office / "course")
    assert staff("handout new.zip") == staff("new-term next") == 0
    assert contents(office / "course").items() >= before.items()
    data = contents(unzip("new.zip", office) / "data")
    assert all(data[name] == before[f"public/language/{name}"] for name in ("train.txt", "valid.txt", "targets.json"))
    assert staff("data --from own -a language --force --out next/course") == 0
    hidden = {
        line for line in Path("next/course/hidden/language/valid.txt").read_bytes().splitlines() if len(line) > 99
    }
    assert hidden and not hidden & {*data["train.txt"].splitlines(), *data["valid.txt"].splitlines()}


def test_a_grades_folder_with_marks_and_a_waiver(office, staff):
    before = read_rows(office / "grades/grades.csv")
    assert staff(BATCH) == 0
    now, marks = (read_rows(office / "grades" / name) for name in ("grades.csv", "marks.csv"))
    assert {id: float(row["total"]) for id, row in now.items()} == pytest.approx(
        {id: float(row["total"]) for id, row in before.items()}, abs=0.5
    )
    assert float(now["ana"]["total"]) - float(now["ben"]["total"]) == pytest.approx(2.5)  # their marks, and no more
    assert all({*marks[id].values()} >= {*typed.values()} for id, typed in MARKS.items())
    assert "Très bien" in (office / "grades/feedback/ana.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_releases_own_solution_with_all_its_weights(release, grade, tmp_path):
    run(release, f"{release / 'bundle.py'} {release / 'homework'} all", tmp_path)
    scores = {result.name: result.score for result in grade(tmp_path / "all.zip").assignments}
    assert scores == pytest.approx(dict.fromkeys(assignments.available(), 100), abs=2)


@pytest.mark.slow
@pytest.mark.parametrize("name", assignments.available())
def test_each_assignments_work_and_run_cross_to_a_new_handout(name, release, staff, grade, tmp_path, monkeypatch):
    """The solutions are those that were written from the release's handout."""
    monkeypatch.chdir(tmp_path)
    Path("data").symlink_to(ROOT / "data")
    unproved = "import sys; from grader.staff import __main__ as m; from grader.staff.handout import command as c"
    Path("make.py").write_text(f"{unproved}\nc.prove_stubs = c.prove_reference = print\nm.main()", encoding="utf-8")
    run(release, f"make.py handout old.zip -a {name}", tmp_path)
    assert staff(f"handout new.zip -a {name} --data data") == 0
    old, new, command = unzip("old.zip", tmp_path), unzip("new.zip", tmp_path), load_setup(name).command
    for path in (solutions := release / "tests/fresh/solutions").rglob("*.py"):
        if (old / "homework" / path.relative_to(solutions)).exists():
            shutil.copy(path, old / "homework" / path.relative_to(solutions))
    run(old, f"-m {command} --seconds 2", old)
    run(new, f"-m grader.update {old}", new)
    [before], [now] = (grade(top / "homework", data=top / "data").assignments for top in (old, new))
    assert [part.score for part in now.parts] == [part.score for part in before.parts]
    assert now.parts[-1].metrics == before.parts[-1].metrics != {}
    assert "After" in run(new, f"-m {command} --restore --seconds 4", new)
