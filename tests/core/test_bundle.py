import json
import os
import re
import zipfile
from pathlib import Path
from urllib.parse import unquote

import pytest

import bundle
from grader.submission import handout_versions, open_submission
from tests.core.zips import PACKAGE, make_folder, read_folder, under
from tests.overlays import ROOT

WRITTEN = {"answers.md": b"a", "report.pdf": b"b", "work.ipynb": b"c", "plots/loss.png": b"d", "data/reader.py": b"e"}
CLUTTER = ["__pycache__/a.pyc", "log/run/checkpoint.th", "data/x.txt", ".git/HEAD", ".DS_Store", "old.zip", "train.txt"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_folder(Path("my work"), PACKAGE | WRITTEN | dict.fromkeys(CLUTTER, b"clutter"))


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_it_packs_the_work_and_says_how_to_grade_it(folder, python, tmp_path):
    done = python("-I", "-S", ROOT / "bundle.py", folder, "abc123", cwd=tmp_path)  # with no library but Python's
    assert (done.returncode, done.stderr) == (0, "")
    assert "python -m grader abc123.zip" in done.stdout
    assert contents("abc123.zip") == under("homework/", PACKAGE | WRITTEN)


def test_the_grader_takes_the_same_files_from_the_folder(folder, tmp_path):
    open_submission(folder, ["language.py"], tmp_path / "copy")
    assert read_folder(tmp_path / "copy") == PACKAGE | WRITTEN


def test_the_same_files_give_the_same_bytes(folder):
    bundle.bundle(folder, "first", [])
    other = make_folder(Path("other"), dict(reversed((PACKAGE | WRITTEN).items())))
    os.utime(other / "models.py", (0, 0))
    (other / "language.py").chmod(0o700)
    bundle.bundle(other, "second", [])
    assert Path("first.zip").read_bytes() == Path("second.zip").read_bytes()


def test_one_assignment_alone(folder):
    bundle.bundle(folder, "a", ["names"])
    assert {"homework/names/weights.th", "homework/__init__.py", "homework/answers.md"} <= contents("a.zip").keys()
    assert "homework/tcn.th" not in contents("a.zip")
    bundle.bundle(folder, "a", ["language"])
    assert not any("names" in name for name in contents("a.zip"))
    with pytest.raises(bundle.BundleError, match="it has language, names"):
        bundle.bundle(folder, "a", ["nams"])


def test_it_warns_of_missing_weights_and_stubs(folder, capsys):
    (folder / "tcn.th").unlink()
    (folder / "names/weights.th").write_bytes(b"version https://git-lfs.github.com/spec/v1")
    (folder / "language.py").write_bytes(b"class Beam:\n  def search(self):\n    raise NotImplementedError('x')\n")
    (folder / "models.py").write_bytes(b"def predict_all():\n    raise NotImplementedError('Abstract function')\n")
    bundle.bundle(folder, "a", [])
    weights, stub, pointer = capsys.readouterr().err.splitlines()
    assert "tcn.th" in weights and "LFS" in pointer
    assert "Beam.search is not written yet" in stub and "language.py:3" in stub


def test_the_reference_draws_no_warning():
    assert list(bundle.warnings(dict(bundle.collect(ROOT / "homework")), ROOT)) == []


@pytest.mark.parametrize("eid", ["", "../x", "a/b", "a\\b", "a b", "-v", ".x", "a.zip", "a\n", "<eid>", "x" * 99])
def test_an_eid_is_a_plain_name(folder, eid):
    with pytest.raises(bundle.BundleError, match="not a plain name"):
        bundle.bundle(folder, eid, [])


def test_a_missing_or_empty_folder_gets_one_line(python, tmp_path):
    for name, cause in ((tmp_path / "nowhere", "no folder"), (tmp_path, "no Python files")):
        done = python(ROOT / "bundle.py", name, "abc123", cwd=tmp_path)
        assert done.returncode == 2 and cause in done.stderr and done.stderr.count("\n") == 1


def test_a_failure_keeps_the_earlier_zip(folder, monkeypatch):
    bundle.bundle(folder, "a", [])
    earlier = Path("a.zip").read_bytes()
    (folder / "huge.th").write_bytes(os.urandom(20_100_000))
    with pytest.raises(bundle.BundleError, match=r"over the limit of 20 MB.*huge\.th \(20\.1 MB\)"):
        bundle.bundle(folder, "a", [])
    (folder / "huge.th").write_bytes(b"small")
    monkeypatch.setattr(zipfile.ZipFile, "testzip", lambda archive: "homework/huge.th")
    with pytest.raises(bundle.BundleError, match="read back"):
        bundle.bundle(folder, "a", [])
    assert Path("a.zip").read_bytes() == earlier
    assert sorted(os.listdir()) == ["a.zip", "my work"]


def shown_in(path, page="homework/answers.md"):
    """The bytes of each picture that a page in the bundle shows."""
    files = contents(path)
    targets = re.findall(r'(?:\]\(|src="|\]: )([^)" \r\n]+)', files[page].decode())
    return [
        files[os.path.normpath(f"{os.path.dirname(page)}/{unquote(target)}").replace(os.sep, "/")] for target in targets
    ]


@pytest.mark.parametrize(
    ("link", "file"),
    [
        ("![curves](../log/run/curves.png)", "log/run/curves.png"),
        ("![curves](log/run/curves.png)", "log/run/curves.png"),
        ("![](log/run/curves.png)", "my work/log/run/curves.png"),
        ('![a [b]](../log/run/curves.png "A title")', "log/run/curves.png"),
        ("![](<../log/my run/curves.png>)", "log/my run/curves.png"),
        ("![](../log/my%20run/curves.png)", "log/my run/curves.png"),
        ("![](../log/my run/curves (1).png)", "log/my run/curves (1).png"),
        ("![](..\\log\\run\\curves.png)", "log/run/curves.png"),
        ("![](HERE/Desktop/größe.png)", "Desktop/größe.png"),
        ("![](file://HERE/Desktop/shot.png)", "Desktop/shot.png"),
        ("![](rates.png)", "my work/Rates.PNG"),
        ('<img width="300" src="../log/run/curves.png">', "log/run/curves.png"),
        ("![curves][1]\r\n\r\n[1]: ../log/run/curves.png", "log/run/curves.png"),
        ("See [the table](../log/sweep/results.csv).", "log/sweep/results.csv"),
    ],
)
def test_what_the_answers_show_reaches_the_marker(folder, tmp_path, link, file):
    make_folder(Path(), {file: b"picture"})
    (folder / "answers.md").write_bytes(text := f"Mine:\r\n{link}\r\n".replace("HERE", tmp_path.as_posix()).encode())
    bundle.bundle(folder, "a", [])
    assert shown_in("a.zip") == [b"picture"]
    assert (folder / "answers.md").read_bytes() == text
    open_submission(Path("a.zip"), ["language.py"], tmp_path / "copy")
    assert b"picture" in read_folder(tmp_path / "copy").values()


def test_a_linked_report_brings_its_own_pictures(folder):
    make_folder(Path("log"), {"sweep/report.md": b"![](curves.png)", "sweep/curves.png": b"one", "curves.png": b"two"})
    (folder / "answers.md").write_bytes(b"[report](../log/sweep/report.md) ![](../log/curves.png)")
    bundle.bundle(folder, "a", [])
    [report] = [name for name in contents("a.zip") if name.endswith("report.md")]
    assert shown_in("a.zip", report) == [b"one"] and shown_in("a.zip")[1] == b"two"


def test_a_missing_picture_is_refused_but_code_and_the_web_are_left_alone(folder):
    text = b"`![](a.png)` x[i](y) ![](https://example.org/b.png) ![](plots/loss.png)\n```\n![](c.png)\n```\ncaf\xe9"
    (folder / "answers.md").write_bytes(text)
    bundle.bundle(folder, "a", [])
    assert contents("a.zip")["homework/answers.md"] == text
    (folder / "answers.md").write_bytes(b"![](../log/gone.png)")
    with pytest.raises(bundle.BundleError, match=r"answers\.md shows the picture \.\./log/gone\.png, but there is no"):
        bundle.bundle(folder, "b", [])
    assert not Path("b.zip").exists()


FORM = "## names\n\n" + "".join(f"**{ask}\n\n*Your answer*\n\n" for ask in ("1.** Why?", "2.** How?", "3.** When?"))


@pytest.mark.parametrize(
    ("old", "new", "blank"),
    [
        ("", "", "questions 1, 2, 3"),
        ("How?\n\n*Your answer*", "How?", "questions 1, 2, 3"),
        ("How?\n\n*Your answer*", "How?\nThus.", "questions 1, 3"),
        ("*Your answer*\n\n**", "*Your answer* Thus.\r\n\r\n**", "question 3"),
        ("*Your answer*", "Thus.", ""),
    ],
)
def test_it_names_the_blank_answers(folder, capsys, old, new, blank):
    Path("handout.json").write_text(json.dumps({"versions": {}, "originals": {"homework/answers.md": FORM}}), "utf-8")
    (folder / "answers.md").write_bytes(FORM.replace(old, new).encode())
    bundle.bundle(folder, "a", ["language"])
    bundle.bundle(folder, "a", [])
    assert capsys.readouterr().err == (f"warning: answers.md has no answer to {blank} of names\n" if blank else "")


def test_it_records_the_handouts_versions(folder, tmp_path):
    versions = {"language": "20270115-4be0c2", "names": "20270201-00ff00"}
    Path("handout.json").write_text(json.dumps({"versions": versions, "originals": {}}), encoding="utf-8")
    bundle.bundle(folder, "a", [])
    open_submission(Path("a.zip"), ["language.py"], tmp_path / "copy")
    assert handout_versions(tmp_path / "copy") == versions
    for forged in (b"[" * 9999, b'{"versions": 3}', b'{"versions": {"names": "<b>"}}', b"\xff"):
        (tmp_path / "copy/handout.json").write_bytes(forged)
        assert handout_versions(tmp_path / "copy") == {}
    (tmp_path / "copy/answers.md").write_bytes(b"# Written answers\n\nHandout 20260901-abcdef. Write under")
    assert handout_versions(tmp_path / "copy") == {"": "20260901-abcdef"}
