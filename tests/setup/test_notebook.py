"""The notebooks, in a real kernel. A folder stands in for Drive, and a small package for google.colab."""

import json
import re
import shutil
import zipfile
from contextlib import contextmanager
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from grader import assignments
from grader.staff.handout.markers import strip
from grader.update.__main__ import update
from tests.core.zips import make_folder
from tests.setup.samples import read, unzip

COLAB = {
    "google/colab/__init__.py": b"",
    "google/colab/drive.py": b"def mount(place): pass",
    "google/colab/files.py": b"def download(path): print('Downloading', path)",
}
CODE = "homework/language.py"


class Kernel:
    def __init__(self, client):
        self.client, self.cells = client, [cell for cell in client.nb.cells if cell.cell_type == "code"]

    def source(self, start):
        return next(cell.source for cell in self.cells if cell.source.startswith(start))

    def run(self, source):
        """What the cell shows: its prints, and each rich result as JSON."""
        self.client.nb.cells.append(cell := nbformat.v4.new_code_cell(source))
        self.client.execute_cell(cell, len(self.client.nb.cells) - 1)
        return "".join(output.get("text") or json.dumps(output["data"]) for output in cell.outputs)


@pytest.fixture
def kernel(monkeypatch):
    """with kernel(notebook) as running: ..., started in the notebook's folder, as Jupyter does."""
    monkeypatch.setenv("PIP_NO_INDEX", "1")  # what is installed must meet the handout's requirements
    monkeypatch.delenv("PYTHONPATH", raising=False)

    @contextmanager
    def start(path):
        nbformat.validate(notebook := nbformat.read(path, as_version=4))
        client = NotebookClient(notebook, timeout=900, startup_timeout=300, shutdown_kernel="immediate")
        with client.setup_kernel(cwd=str(path.parent)):
            yield Kernel(client)

    return start


def solved(cell):
    """A file's cell, with the reference's code in it."""
    found = re.match(r"%%writefile (\S+)\n", cell)
    return found[0] + strip(read(found[1]), found[1], lambda _: True).text if found else cell


def test_on_colab_it_unpacks_grades_and_never_loses_work(small_course, staff, unproved, office, kernel):
    assert staff("handout", "hw.zip") == staff("handout", "corrected.zip") == 0
    top, drive = unzip("hw.zip", office / "laptop"), office / "drive/MyDrive"
    drive.mkdir(parents=True)
    content = make_folder(office / "content", COLAB)
    home = drive / top.name
    with kernel(Path(shutil.copy(top / "notebooks/language.ipynb", content))) as running:
        running.run(f"import google; google.__path__ = [{str(content / 'google')!r}, *google.__path__]")
        set_up = running.source("# @title").replace("/content/drive", drive.parent.as_posix())
        with pytest.raises(CellExecutionError, match=r"Put hw\.zip in .*MyDrive"):
            running.run(f"try:\n    exec({set_up!r})\nexcept SystemExit as stop:\n    assert False, stop")
        shutil.move("hw.zip", drive / "hw (1).zip")
        assert running.run(set_up) == f"Working in {home}\n"

        stubs = running.source(f"%%writefile {CODE}")
        assert "up to date" in running.run(stubs)
        assert running.run(solved(stubs)) == f"Saved {CODE}.\n"
        shown = json.loads(running.run(running.source('work.grade("-k log_likelihood")')))
        assert "10 / 10" in shown["text/html"] and "10/10" in shown["text/plain"]

        work = (home / CODE).read_bytes()
        assert "stays as it is" in running.run(stubs) and (home / CODE).read_bytes() == work
        (home / CODE).write_bytes(b"# from an editor\n")
        assert "What it held before" in running.run(solved(stubs))
        [backup] = home.glob("backups/*.zip")
        assert zipfile.ZipFile(backup).read(CODE) == b"# from an editor\n"
        with pytest.raises(CellExecutionError, match="Line 3 of this cell is not valid Python"):
            running.run("%%writefile homework/mine.py\nx = 1\ndef")

        running.run(running.source("%%answers") + "\nA book.")
        running.run(running.source("%%answers"))
        assert (home / "homework/answers.md").read_text(encoding="utf-8").endswith("A book.\n")

        for name in ("VERSION", "bundle.py"):  # as if the unzipping had been cut off
            (home / name).unlink()
        running.run(set_up)
        assert (home / CODE).read_bytes() == work and (home / "bundle.py").exists()

        assert update(home, Path("corrected.zip")) == 0
        with pytest.raises(CellExecutionError, match="from before your last update"):
            running.run(f"{stubs}\n# more")
        updated = nbformat.read(home / "notebooks/language.ipynb", as_version=4).cells
        assert running.run(updated[1].source.replace("/content/drive", drive.parent.as_posix())).endswith(f"{home}\n")
        assert solved(stubs).strip() in [cell.source for cell in updated]


@pytest.mark.slow
@pytest.mark.parametrize("name", assignments.available())
def test_each_notebook_goes_from_the_stubs_to_a_graded_bundle(name, staff, unproved, office, kernel, grade):
    assert staff("handout", "hw.zip", "-a", name) == 0
    top = unzip("hw.zip", office / "laptop")
    path = top / f"notebooks/{name}.ipynb"
    with kernel(path) as running:
        running.run(running.source("# @title"))
        assert re.search(r"Total\s+0/100", json.loads(running.run("work.grade()"))["text/plain"])
        shown = ""
        for cell in running.cells[1:]:
            cell.source = solved(cell.source)
            source = re.sub(r"work\.train\(.*", 'work.train("--steps 20")', cell.source)
            if not source.startswith("work.grade("):  # the last cell grades it all
                shown += running.run(source.replace('eid = ""', 'eid = "abc123"'))
        nbformat.write(running.client.nb, office / "alone.ipynb")
    assert "After 20 steps" in shown and '"image/png"' in shown and "Wrote abc123.zip" in shown
    assert "is not written yet" not in shown and "there are no weights" not in shown
    for submission in (top / "abc123.zip", office / "alone.ipynb"):
        [result] = grade(submission, data=top / "data").assignments
        *code, training = result.parts
        assert [part.score for part in code] == [part.max_score for part in code]
        assert bool(training.metrics) == (submission.suffix == ".zip")


@pytest.mark.slow
def test_a_run_that_was_cut_short_goes_on(small_course, staff, unproved, office, kernel):
    assert staff("handout", "hw.zip") == 0
    top = unzip("hw.zip", office / "laptop")
    with kernel(top / "notebooks/language.ipynb") as running:
        for cell in running.cells:
            if cell.source.startswith(("# @title", "%%writefile")):
                running.run(solved(cell.source))
        running.run(
            "import grader.workbook\n"
            "def stop_the_cell(line, **_):\n"
            "    if line.startswith('Training'):\n"
            "        raise KeyboardInterrupt\n"
            "grader.workbook.print = stop_the_cell"
        )
        with pytest.raises(CellExecutionError, match="KeyboardInterrupt"):
            running.run('work.train("--steps 300 --batch_size 2 --length 20 --channels 8")')
        [result] = top.glob("log/language/*/result.json")
        result.unlink()  # a disconnect leaves only the checkpoint
        said = running.run('del grader.workbook.print\nwork.train("--steps 7")')
    assert "Resuming" in said and "After 300 steps" in said
    assert list(top.glob("log/language/*/")) == [result.parent]
