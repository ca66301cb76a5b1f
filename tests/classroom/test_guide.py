"""A term of three assignments, lived with the guide's own settings and commands, in a copy of the project."""

import re
import shlex
import shutil
import zipfile

import pytest

from tests.classroom.campus import table
from tests.classroom.cohort import fill_in, read_rows, write_download
from tests.overlays import ROOT

GUIDE = (ROOT / "docs/class-grading.md").read_text(encoding="utf-8")
COMMANDS = re.findall(r"^python (-m grader\.staff .*)", GUIDE.partition("## Leads")[0], re.MULTILINE)
DUE = {"language": ("Feb", 1), "names": ("Feb", 15), "acceptability": ("Mar", 1)}
STUDENTS = {"alee": "Ann Lee", "jnunez": "José Núñez"}
# A given file that no check of the stubs or of the reference runs, so that the faulty handout can be made.
GIVEN, FAULT = "homework/utils.py", "\n\ndef shortened(text):\n    return text[:0]\n"


@pytest.mark.slow
def test_a_term_and_the_next(python, tmp_path):
    home, used = tmp_path / "spring", set()
    for name in ("grader", "homework", "seqlab", "tuned", "docs"):
        shutil.copytree(ROOT / name, home / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("bundle.py", "setup.cfg", "requirements.txt", "LICENSE"):
        shutil.copy(ROOT / name, home)
    (home / "data").symlink_to(ROOT / "data")
    [settings] = re.findall(r"```toml\n(.*?)```", GUIDE, re.DOTALL)
    write_download(home, {"course.toml": settings.encode(), "extensions.csv": b"id,assignment,days\n"})

    def run(*words, name="language", status=0, cwd=home):
        """The guide's first command with these words, for the assignment `name`."""
        used.add(command := next(each for each in COMMANDS if all(word in each for word in words)))
        done = python(*shlex.split(command.replace("language", name)), cwd=cwd, PYTHONPATH=str(home))
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    def solved(handout, name):
        """A student's bundle: that handout, with the reference's solutions and weights in it."""
        zipfile.ZipFile(home / handout).extractall(place := tmp_path / handout)
        [top] = place.iterdir()
        for path in (home / "homework").rglob("*"):
            own = top / path.relative_to(home)
            is_stub = own.suffix == ".py" and own.exists() and b"BEGIN SOLUTION" in path.read_bytes()
            if is_stub or (path.suffix == ".th" and own.parent.exists()):
                shutil.copy(path, own)
        if name == "language":
            uses_it = "\nfrom .utils import shortened\nwhole = log_likelihood\n"
            uses_it += "def log_likelihood(model, text):\n    return whole(model, shortened(text))\n"
            with (top / "homework/language.py").open("a", encoding="utf-8") as file:
                file.write(uses_it)
        assert python("bundle.py", "homework", "me", cwd=top, PYTHONPATH="").returncode == 0
        return (top / "me.zip").read_bytes()

    def hand_in(name, bundles, late):
        month, day = DUE[name]
        files = {
            f"{number}-7 - {STUDENTS[each]} - {each} - {month} {day + late * number}, 2027 900 PM/me.zip": bundle
            for number, (each, bundle) in enumerate(zip(STUDENTS, bundles, strict=True))
        }
        write_download(home / "submissions.zip", files)
        rows = [["Username", "Homework Points Grade", "End-of-Line Indicator"], *([f"#{s}", "", "#"] for s in STUDENTS)]
        (home / "export.csv").write_text(table(rows), encoding="utf-8")

    right = (home / GIVEN).read_text(encoding="utf-8") + FAULT.replace("[:0]", "")
    (home / GIVEN).write_text(right.replace(FAULT.replace("[:0]", ""), FAULT), encoding="utf-8")
    run("handout", "language.zip")
    (home / GIVEN).write_text(right, encoding="utf-8")
    run("handout", "language-2.zip")
    language = [solved("language.zip", "language"), solved("language-2.zip", "language")]
    hand_in("language", language, late=2)
    run("batch")
    rows = read_rows(home / "grades/language/grades.csv", "name")
    assert (
        rows["Ann Lee"]["total"] == rows["José Núñez"]["total"] and rows["Ann Lee"]["language.log_likelihood"] == "10"
    )
    assert "older handout" in rows["Ann Lee"]["note"] and rows["José Núñez"]["slip_days"] == "2"

    for name in ("names", "acceptability"):
        run("handout", "language.zip", name=name)
        hand_in(name, [solved(f"{name}.zip", name)] * 2, late=2)
        run("batch", name=name, status=3 * (name == "names"))
    fill_in(home / "grades/names/marks.csv", {each: {"names.answers (out of 10)": "10"} for each in "01"})
    run("publish")
    assert read_rows(home / "grades/names/grades.csv")["1"]["late_deduction"]

    (home / "extensions.csv").write_text("id,assignment,days\njnunez,language,2\n", encoding="utf-8")
    hand_in("language", language, late=2)
    said = run("batch", "--regrade")
    assert "had to grade: 1" in said and "names too" in said and "acceptability too" in said
    run(" term")
    ann, jose = read_rows(home / "grades/term.csv").values()
    assert (jose["slip_days_used"], jose["acceptability result"]) == ("3", "satisfactory")
    assert jose["total"] == ann["total"] and float(jose["acceptability (out of 100)"]) < float(
        ann["acceptability (out of 100)"]
    )

    before = {
        path: path.read_bytes() for top in ("course", "grades") for path in (home / top).rglob("*.*") if path.is_file()
    }
    run("new-term")
    autumn = tmp_path / "autumn-2028"
    run("handout", "language.zip", cwd=autumn)
    for name in ("submissions.zip", "export.csv"):
        shutil.copy(home / name, autumn)
    run("batch", cwd=autumn)
    assert [row["late"] for row in read_rows(autumn / "grades/language/grades.csv").values()] == ["", ""]
    assert all(path.read_bytes() == contents for path, contents in before.items()) and used == set(COMMANDS)
