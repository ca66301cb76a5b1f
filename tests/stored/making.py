"""Makes what users of release 0.1.0 have stored, with that release's own commands.

`python -m tests.stored.making` writes sample.tar.xz again. It is never made with later code.
"""

import csv
import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.overlays import ROOT
from tests.setup.samples import speeches, unzip

RELEASE = "1854cfc"
SAMPLE = Path(__file__).with_name("sample.tar.xz")
WAIVED = "log_likelihood.empty_text"
BATCH = f"batch zips --out grades --data course/hidden --settings course.toml --jobs 1 --waive {WAIVED}"
PART = "language.answers (out of 5)"
MARKS = {
    "ana": {PART: "4.5", "comment": "Très bien"},
    "ben": {PART: "2"},
    "cy": {"override": "77", "reason": "Agreed in office hours"},
}
ANSWER = "I read the lecture notes, and asked Zoë."
# Right but for the empty text, which is the check that is waived.
SLIP = "\n_right = log_likelihood\ndef log_likelihood(model, some_text):\n    return _right(model, some_text or 'a')\n"


def check_out(folder):
    """The release's files, from git's history, with the built-in data."""
    done = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    assert done.returncode == 0, f"this test needs git's history: run `git fetch --unshallow`\n{done.stderr}"
    unpack(io.BytesIO(done.stdout), folder)
    shutil.rmtree(folder / "data")
    (folder / "data").symlink_to(ROOT / "data")
    return folder


def unpack(file, folder):
    with tarfile.open(fileobj=file) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)


def run(code, words, cwd, status=0):
    """Run Python in `cwd` with the packages in `code`."""
    command, environment = [sys.executable, *words.split()], os.environ | {"PYTHONPATH": str(code)}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def make(release, office):
    """In `office`: course/, course.toml, student/ with work and a run in it, zips/, grades/ and report.json."""
    (office / "own").mkdir(parents=True)
    (office / "own/speeches.txt").write_text(speeches(), encoding="utf-8")
    (office / "own/targets.json").write_bytes(b'{"nll": {"zero": 3, "full": 2}}')
    (office / "course").mkdir()
    (office / "course/secret").write_bytes(b"0" * 64)
    (office / "course.toml").write_bytes(b"[language]\nmanual = { answers = 5 }\n")
    run(release, "-m grader.staff data --from own -a language", office)
    run(release, "-m grader.staff handout hw.zip --settings course.toml", office)

    student = unzip(office / "hw.zip", office).rename(office / "student")
    (office / "hw.zip").unlink()
    for path in (release / "tests/fresh/solutions").glob("*.py"):
        shutil.copy(path, student / "homework")
    with (student / "homework/answers.md").open("a", encoding="utf-8") as file:
        file.write(f"\n{ANSWER}\n")
    flags = "--steps 80 --channels 8 --length 60 --optimizer adam --learning_rate 0.02 --precision float32"
    run(student, f"-m homework.train {flags} --run_name first", student)
    run(student, "bundle.py homework ana", student)
    run(student, "-m grader ana.zip --json ../report.json", student)

    (office / "zips").mkdir()
    other = shutil.copytree(student / "homework", office / "ben")
    with (other / "language.py").open("a", encoding="utf-8") as file:
        file.write(SLIP)
    run(student, f"../student/bundle.py ../{other.name} ben", office / "zips")
    shutil.rmtree(other)
    (student / "ana.zip").rename(office / "zips/ana.zip")
    (office / "zips/cy.zip").write_bytes(b"not a zip")
    run(release, f"-m grader.staff {BATCH}", office, status=3)  # the marks are missing
    rows = [row | MARKS[row["id"]] for row in read_rows(office / "grades/marks.csv").values()]
    with (office / "grades/marks.csv").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    run(release, f"-m grader.staff {BATCH}", office)


def read_rows(path):
    return {row["id"]: row for row in csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines(keepends=True))}


def write_sample():
    """Without the handout's own copy of the grader, the manual and the run's pictures, to keep it small."""

    def small(entry):
        left_out = any(word in entry.name for word in ("__pycache__", "student/grader/", "student/docs", ".png"))
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return None if left_out else entry

    with tempfile.TemporaryDirectory() as scratch:
        make(check_out(Path(scratch, "release")), Path(scratch, "office"))
        with tarfile.open(SAMPLE, "w:xz") as archive:
            archive.add(Path(scratch, "office"), ".", filter=small)


if __name__ == "__main__":
    write_sample()
