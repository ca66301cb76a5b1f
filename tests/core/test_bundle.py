import os
import zipfile
from pathlib import Path

import pytest

import bundle
from grader.submission import open_submission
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
    (folder / "language.py").write_bytes(b"def beam_search():\n    'doc'\n    raise NotImplementedError('x')\n")
    (folder / "models.py").write_bytes(b"def predict_all():\n    raise NotImplementedError('Abstract function')\n")
    bundle.bundle(folder, "a", [])
    weights, stub, pointer = capsys.readouterr().err.splitlines()
    assert "tcn.th" in weights and "LFS" in pointer
    assert "beam_search is not written yet" in stub and "language.py:3" in stub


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
