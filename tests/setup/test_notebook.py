"""The notebook's own cells, with a folder in place of Drive and a stand-in for google.colab."""

import shutil
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest

from grader.staff.handout.markers import strip
from tests.setup.samples import read, unzip


@pytest.fixture
def colab(small_course, staff, unproved, office, monkeypatch):
    assert staff("handout", "hw.zip") == 0
    top = unzip("hw.zip", office / "laptop")
    notebook = nbformat.read(top / "colab.ipynb", as_version=4)
    nbformat.validate(notebook)
    cells = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    downloads, drive, space = [], office / "drive", {}
    (drive / "MyDrive").mkdir(parents=True)
    shutil.move("hw.zip", drive / "MyDrive/hw (1).zip")
    module = SimpleNamespace(drive=SimpleNamespace(mount=Path), files=SimpleNamespace(download=downloads.append))
    monkeypatch.setitem(sys.modules, "google.colab", module)
    monkeypatch.setenv("PIP_NO_INDEX", "1")  # what is installed must meet the handout's requirements
    monkeypatch.delenv("PYTHONPATH", raising=False)

    def run(number, *edits):
        source = cells[number].replace("/content/drive", drive.as_posix())
        for old, new in edits:
            assert old in source
            source = source.replace(old, new)
        exec(source, space)

    return SimpleNamespace(run=run, space=space, downloads=downloads, home=drive / "MyDrive" / top.name)


def test_the_first_cells_unpack_grade_and_keep_work(colab, capsys):
    colab.run(0)
    assert Path.cwd() == colab.home
    colab.run(1)
    assert "0/100" in (said := capsys.readouterr().out) and "log_likelihood is not written yet" in said
    Path("homework/language.py").write_bytes(b"# mine")
    for name in ("VERSION", "bundle.py"):  # as if the unzipping had been cut off
        Path(name).unlink()
    colab.run(0)
    assert Path("homework/language.py").read_bytes() == b"# mine" and Path("bundle.py").exists()


def test_without_the_zip_it_says_where_to_put_it(colab):
    (colab.home.parent / "hw (1).zip").unlink()
    with pytest.raises(SystemExit, match=r"Put hw\.zip in the top folder of your Drive"):
        colab.run(0)


@pytest.mark.slow
def test_it_trains_resumes_grades_and_downloads(colab, capsys):
    def stop_the_cell(line, **_):
        if line.startswith("Training"):
            raise KeyboardInterrupt

    colab.run(0)
    for name in ("homework/language.py", "homework/models.py", "homework/train.py"):
        Path(name).write_text(strip(read(name), name, lambda _: True).text, encoding="utf-8")
    short = ("seconds = 600", "seconds = 0"), ('flags = ""', 'flags = "--steps 30 --batch_size 4 --length 50"')
    colab.space["print"] = stop_the_cell
    with pytest.raises(KeyboardInterrupt):
        colab.run(2, *short)
    [result] = Path("log/language").glob("*/result.json")
    result.unlink()  # a disconnect leaves only the checkpoint
    colab.space.clear()

    colab.run(0)
    colab.run(2)
    said = capsys.readouterr().out
    assert "Going on with" in said and "After 30 steps" in said and "nll" in said
    assert list(Path("log/language").iterdir()) == [result.parent]
    with pytest.raises(SystemExit):
        colab.run(3)  # without an id
    colab.run(3, ('eid = ""', 'eid = "abc123"'))
    assert colab.downloads == ["abc123.zip"]
    with zipfile.ZipFile("abc123.zip") as bundle:
        assert {"homework/tcn.th", "homework/answers.md"} <= set(bundle.namelist())
