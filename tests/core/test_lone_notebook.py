"""A notebook that is handed in alone."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.submission import SubmissionError, handout_versions, open_submission
from tests.core.zips import make_folder, read_folder
from tests.setup.samples import zipped

MARKERS = ["language.py", "names"]
CELLS = [
    'work = Workbook("language", "20270115-4be0c2", "homework.train")',
    "%%writefile homework/language.py\nfirst = 1",
    "open('ran', 'w')",
    '\n%%writefile "./homework/language.py"\r\nsecond = 2',
    "%%writefile -a homework\\language.py\nthird = 3\n",
    "%%writefile notes.py\nelsewhere = 4",
    "%%answers\n## language\nBecause.",
]


def notebook(*sources):
    cells = [{"cell_type": "code", "source": source.splitlines(keepends=True)} for source in sources]
    return json.dumps({"cells": [*cells, {"cell_type": "markdown", "source": "%%writefile homework/no.py\n"}]}).encode()


def opened(tmp_path, name, contents):
    (tmp_path / name).write_bytes(contents)
    open_submission(tmp_path / name, MARKERS, tmp_path / "copy")
    return read_folder(tmp_path / "copy")


@pytest.mark.parametrize(
    ("name", "wrap"),
    [
        ("a.ipynb", bytes),
        ("A.IPYNB", b"\xef\xbb\xbf".__add__),
        ("renamed.zip", bytes),
        ("a.zip", lambda contents: zipped({"x/a.ipynb": contents, "x/.ipynb_checkpoints/a.ipynb": "old"})),
    ],
)
def test_its_file_cells_are_the_package_and_nothing_runs(tmp_path, monkeypatch, name, wrap):
    monkeypatch.chdir(tmp_path)
    files = opened(tmp_path, name, wrap(notebook(*CELLS)))
    assert files.keys() == {"language.py", "answers.md", "handout.json"}
    assert files["language.py"] == b"second = 2\nthird = 3\n" and b"Because." in files["answers.md"]
    assert handout_versions(tmp_path / "copy") == {"language": "20270115-4be0c2"}
    assert not Path("ran").exists()


def test_weights_beside_it_go_to_its_assignment(tmp_path):
    files = {"a.ipynb": notebook("%%writefile homework/names/__main__.py\n"), "weights.th": b"trained"}
    open_submission(make_folder(tmp_path / "upload", files), MARKERS, tmp_path / "copy")
    assert read_folder(tmp_path / "copy")["names/weights.th"] == b"trained"


@pytest.mark.parametrize(
    ("contents", "says"),
    [
        (notebook("def beam_search(): ..."), "no `%%writefile"),
        (notebook(*CELLS)[:-20], "damaged or cut off"),
        (b'{"cells": ' + b"[" * 100_000, "damaged or cut off"),
        (notebook(*CELLS, "%%writefile homework/../../x.py\n"), "odd path"),
        (notebook(*CELLS, "%%writefile homework/C:/x.py\n"), "odd path"),
        (notebook(*CELLS, "%%writefile homework/language.py/x.py\n"), "a file and a folder"),
        (zipped({"a.ipynb": notebook(*CELLS), "b.ipynb": notebook(*CELLS[:2])}), "differ in language.py"),
    ],
    ids=range(7),
)
def test_what_cannot_be_graded_gets_a_cause(tmp_path, contents, says):
    with pytest.raises(SubmissionError, match=says):
        opened(tmp_path, "a.ipynb", contents)
    assert [path.name for path in tmp_path.iterdir()] == ["a.ipynb"]


VALUES = st.recursive(
    st.sampled_from([None, 1, "code", *CELLS, "%%writefile homework/\n", "%%writefile homework/a b/\ud800.py\n\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["cell_type", "source"]), inner),
)


@given(st.lists(VALUES | st.fixed_dictionaries({"cell_type": st.just("code"), "source": VALUES})))
def test_any_json_gives_a_package_or_a_cause(tmp_path_factory, cells):
    try:
        assert "language.py" in opened(tmp_path_factory.mktemp("any"), "a.ipynb", json.dumps({"cells": cells}).encode())
    except SubmissionError as error:
        assert "\n" not in str(error)
