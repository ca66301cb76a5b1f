"""A newer handout, taken in over half-done work."""

import json
import shutil
import zipfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.course import read_course
from grader.staff.handout import command as handout
from grader.update import UpdateError
from grader.update import __main__ as updating
from grader.update.cells import source_of
from grader.update.manifest import Manifest
from grader.update.merging import DIVIDER, OURS, YOURS, merge
from tests.setup.samples import contents, unzip, zipped

STUB = 'raise NotImplementedError("log_likelihood is not written yet")'
WORK = "return 'my own work, é'"
CODE, BOOK = "homework/language.py", "notebooks/language.ipynb"


@st.composite
def edited(draw, lines, mark):
    result = []
    for number, line in enumerate(lines):
        new = f"{mark}{number}\n"
        result += draw(st.sampled_from([[line], [line], [line], [], [new], [line, new], [new, line], [line, "\n"]]))
    return result


@given(st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n"]), max_size=12), st.data())
def test_a_merge_loses_no_new_line_of_either_side(lines, data):
    original, mine, new = map("".join, (lines, data.draw(edited(lines, "mine")), data.draw(edited(lines, "new"))))
    merged = merge(original, mine, new).splitlines(keepends=True)
    for mark, side in (("mine", mine), ("new", new)):
        assert [line for line in merged if mark in line and line != OURS] == [
            line for line in side.splitlines(keepends=True) if mark in line
        ]
    assert merge(original, mine, original) == merge(original, original, mine) == merge(original, mine, mine) == mine


def test_changes_that_touch_are_merged_and_those_that_overlap_are_marked():
    assert merge("doc\nstub\n", "doc\nwork\n", "better doc\nstub\n") == "better doc\nwork\n"
    assert merge("a\nb\n", "a\nmine\n", "a\nnew\n") == f"a\n{YOURS}mine\n{DIVIDER}new\n{OURS}"
    assert merge("a\nb\n", "a\nmine\n", "A\nnew\n", marks_conflicts=False) == "a\nmine\n"


@pytest.fixture
def issue(small_course, staff, unproved, monkeypatch):
    """issue("b.zip", {path: (old, new)}, *options) makes a handout whose code is changed so. None removes a file."""
    collect = handout.collect_code

    def make(name, changes=None, *options):
        def changed(*arguments):
            code = collect(*arguments)
            for path, change in (changes or {}).items():
                text = code.files.pop(path, "")
                assert not change or change[0] in text
                code.files |= {path: text.replace(*change, 1)} if change else {}
            return code

        monkeypatch.setattr(handout, "collect_code", changed)
        assert staff("handout", name, *options) == 0
        return Path(name).resolve()

    return make


@pytest.fixture
def folder(issue, office):
    """A student's folder on Windows, with work in a file, a notebook, the answers, weights and a run."""
    top = unzip(issue("a.zip", {"grader/assignments/language/checks_old.py": ("", "# old")}), office / "student")
    (top / CODE).write_bytes((top / CODE).read_bytes().replace(STUB.encode(), WORK.encode()).replace(b"\n", b"\r\n"))
    book = json.loads((top / BOOK).read_bytes())
    book["cells"].insert(3, {"cell_type": "code", "metadata": {}, "source": ["my_cell()"], "outputs": ["kept"]})
    (top / BOOK).write_text(json.dumps(book), encoding="utf-8")
    with (top / "homework/answers.md").open("ab") as file:
        file.write(b"caf\xe9, saved by an old editor\n")
    for path in ("homework/tcn.th", "homework/mine.py", "log/run/checkpoint.th", "grader/judge.py"):
        (top / path).parent.mkdir(parents=True, exist_ok=True)
        (top / path).write_bytes(f"my {path}".encode())
    return top


CORRECTION = {CODE: (f'"""\n    {STUB}', f' Corrected."""\n    {STUB}'), "seqlab/new.py": ("", "# new")}


def in_backups(folder):
    archives = [zipfile.ZipFile(path) for path in folder.glob("backups/*.zip")]
    return {(name, archive.read(name)) for archive in archives for name in archive.namelist()}


def test_a_correction_replaces_ours_and_merges_theirs(issue, folder, python):
    before, new = contents(folder), issue("b.zip", CORRECTION)
    done = python("-S", "-m", "grader.update", new, cwd=folder, PYTHONPATH="")  # with no library but Python's
    assert done.returncode == 0, done.stderr
    after, fresh = contents(folder), contents(unzip(new, folder.parent))
    assert after[CODE] == fresh[CODE].replace(STUB.encode(), WORK.encode()).replace(b"\n", b"\r\n")
    assert after["homework/answers.md"] == fresh["homework/answers.md"] + b"caf\xe9, saved by an old editor\n"
    for path in ("homework/tcn.th", "homework/mine.py", "log/run/checkpoint.th"):
        assert after[path] == before[path]
    theirs = {CODE, BOOK, "homework/answers.md", "handout.json"}
    assert {path for path in fresh if after[path] != fresh[path]} == theirs
    assert "grader/assignments/language/checks_old.py" not in after
    assert {name for name, _ in before.items() - after.items() - in_backups(folder)} == {"handout.json"}
    assert "You had changed grader/judge.py" in done.stdout
    cells = json.loads(after[BOOK])["cells"]
    assert [cell["outputs"] for cell in cells if source_of(cell) == "my_cell()"] == [["kept"]]
    [cell] = [source_of(cell) for cell in cells if source_of(cell).startswith(f"%%writefile {CODE}")]
    assert WORK in cell and "Corrected." in cell
    assert Manifest.of(folder).versions == {"language": fresh["VERSION"].decode().strip()}
    assert updating.update(folder, new) == 0 and contents(folder) == after


def test_a_conflict_is_marked_and_named(issue, folder, capsys):
    assert updating.update(folder, issue("b.zip", {CODE: (STUB, "raise NotImplementedError")})) == 1
    lines = (folder / CODE).read_text(encoding="utf-8").splitlines(keepends=True)
    at = lines.index(YOURS)
    assert lines[at : at + 5] == [YOURS, f"    {WORK}\n", DIVIDER, "    raise NotImplementedError\n", OURS]
    assert f"{CODE}:{at + 1}" in capsys.readouterr().out


def test_the_next_assignment_joins_the_last_one_even_after_a_later_correction(issue, folder):
    following = issue("names.zip", {}, "-a", "names", "--give", "encoding")
    corrected = issue("b.zip", CORRECTION, "-a", "language", "--give", "tcn")
    assert updating.update(folder, corrected) == 0
    before = contents(folder)
    assert updating.update(folder, following) == 0
    after = contents(folder)
    changed = {name for name, _ in before.items() - after.items()}
    assert changed <= {"homework/answers.md", "course.toml", "handout.json", "requirements.txt"}
    assert {"homework/names/__main__.py", "notebooks/names.ipynb", "grader/assignments/names/rubric.py"} < after.keys()
    assert b"## names" in after["homework/answers.md"] and b"old editor" in after["homework/answers.md"]
    course = read_course(folder / "course.toml")
    assert (course.of("language").given, course.of("names").given) == (("tcn",), ("encoding",))
    assert updating.update(folder, issue("c.zip", CORRECTION, "-a", "language", "--give", "tcn")) == 0
    assert b"## names" in (folder / "homework/answers.md").read_bytes() and contents(folder).keys() >= after.keys()
    assert read_course(folder / "course.toml").of("names").given == ("encoding",)


class Killed(BaseException):
    pass


def test_killed_at_any_write_it_loses_nothing_and_a_second_run_finishes(issue, folder, office, monkeypatch):
    new = issue("b.zip", CORRECTION | {CODE: (STUB, "raise NotImplementedError")})
    before, whole = contents(folder), shutil.copytree(folder, office / "whole")
    updating.update(whole, new)
    wanted = {name: own for name, own in contents(whole).items() if not name.startswith("backups/")}
    replace = Path.replace
    for writes in count():
        copy, left = shutil.copytree(folder, office / f"killed-{writes}"), iter(range(writes))

        def replace_or_die(*paths, left=left):
            if next(left, None) is None:
                raise Killed
            return replace(*paths)

        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(Path, "replace", replace_or_die)
            updating.update(copy, new)
            break
        assert before.items() <= contents(copy).items() | in_backups(copy)
        assert updating.update(copy, new) == 1
        assert {name: own for name, own in contents(copy).items() if not name.startswith("backups/")} == wanted
    assert writes > 8


def test_a_wrong_zip_changes_nothing(issue, folder, office):
    older, new = Path("a.zip"), issue("b.zip")
    assert updating.update(folder, new) == 0
    before = contents(folder)
    with zipfile.ZipFile(new) as archive:
        files = {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
    escaping = json.loads(files["handout.json"])
    escaping["digests"]["../outside"] = "0"
    for bytes_, says in (
        (older.read_bytes(), "is older than your"),
        (new.read_bytes()[:-999], "cut off"),
        (zipped({"homework/language.py": ""}), "is not a handout"),
        (zipped(files | {"handout.json": "[]"}), "is damaged"),
        (zipped(files | {CODE: "other"}), "not as it was handed out"),
        (zipped(files | {"handout.json": json.dumps(escaping), "../outside": ""}), "leaves its folder"),
    ):
        Path("wrong.zip").write_bytes(bytes_)
        with pytest.raises(UpdateError, match=says):
            updating.update(folder, Path("wrong.zip"))
    with pytest.raises(UpdateError, match="your handout's top folder"):
        updating.update(office, new)
    assert contents(folder) == before


def test_work_is_copied_into_a_handout_that_was_unzipped_apart(issue, folder):
    before, other = contents(folder), unzip(issue("b.zip", CORRECTION), folder.parent)
    assert updating.update(other, folder) == 0
    after = contents(other)
    assert WORK.encode() in after[CODE] and b"Corrected." in after[CODE] and b"my_cell()" in after[BOOK]
    assert b"old editor" in after["homework/answers.md"] and after["grader/judge.py"] != before["grader/judge.py"]
    assert all(after[path] == before[path] for path in ("homework/tcn.th", "homework/mine.py", "log/run/checkpoint.th"))
    assert contents(folder) == before
