"""Copies are found through renaming, starter code counts for nothing, and the search misses no planted pair."""

import bisect
import colorsys
import fnmatch
import inspect
import re
import sched
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.staff.similarity.blocks import blocks_of
from grader.staff.similarity.leads import Source, find_leads
from grader.staff.similarity.own_code import own_lines
from grader.staff.similarity.search import Index
from grader.staff.similarity.traits import Starter, traits_of, weights_digest
from tests.classroom.cohort import write_download, zipped

REFERENCE = inspect.getsource(bisect) + inspect.getsource(colorsys)  # any code will do
STARTER = inspect.getsource(bisect)
DISGUISED = re.sub(r"\b(maxc|minc|hue|r)\b", r"my_\1", REFERENCE).replace(":\n", ":  # mine\n")
OTHER, THIRD = map(inspect.getsource, (fnmatch, sched))


@pytest.fixture
def kept():
    return {}


@pytest.fixture
def source(tmp_path, kept):
    def source(label, code):
        (tmp_path / label).write_text(code, encoding="utf-8")
        kept[label] = traits_of({"language.py": tmp_path / label}, Starter({"language.py": STARTER}))
        return Source(label, label)

    return source


def test_leads(source, kept):
    students = [source("copier", DISGUISED), source("honest", STARTER + OTHER), source("heir", STARTER + THIRD)]
    students += [source("idle", STARTER), source("idle too", STARTER.replace("\n", "\r\n") + "# to do")]
    earlier = [source("last term", STARTER + THIRD + "x = 1")]
    leads = find_leads(students, earlier, source("reference", REFERENCE), kept.get)
    assert {(lead.first.key, lead.second.key) for lead in leads.pairs} == {
        ("copier", "reference"),
        ("heir", "last term"),
    }
    assert all(lead.similarity > 0.9 for lead in leads.pairs)
    blocks = blocks_of(kept["copier"], kept["reference"], leads.common)
    marked = [line for block in blocks for line, _ in block.rows if line and line.shared]
    assert len(marked) > 20 and all(DISGUISED.split("\n")[line.number - 1] == line.text for line in marked)


def test_weights_that_were_saved_again_are_the_same_weights(tmp_path):
    def digest(top, tensor):
        with zipfile.ZipFile(tmp_path / "w.th", "w") as archive:
            archive.writestr(f"{top}/data.pkl", top)
            archive.writestr(f"{top}/data/0", tensor)
        return weights_digest(tmp_path / "w.th")

    assert digest("archive", "1234") == digest("mine", "1234") != digest("mine", "1235")
    (tmp_path / "cut.th").write_bytes(zipped({"data/0": "1234"})[:40])
    assert weights_digest(tmp_path / "cut.th") != digest("mine", "1234")


def test_planted_copies_are_found_among_idioms():
    rng = np.random.default_rng(0)
    idioms, shares = rng.integers(2**32, size=2000), rng.random(2000) ** 6
    documents = [np.concatenate([idioms[rng.random(2000) < shares], rng.integers(2**32, size=200)]) for _ in range(300)]
    ring = list(range(5, 300, 10))  # thirty who took the same solution
    for original, copy in [(0, 299), (17, 18), *((ring[0], member) for member in ring[1:])]:
        documents[copy] = np.concatenate([rng.permutation(documents[original])[:350], documents[copy][-60:]])
    pairs = {(p.first, p.second) for p in Index([np.unique(d.astype(np.uint32)) for d in documents]).pairs(300)}
    assert {(0, 299), (17, 18)} <= pairs
    assert {member for pair in pairs for member in pair} == {0, 299, 17, 18, *ring}


@given(
    st.lists(st.sampled_from(["def f():", "class A:", " ", "\n", "\n    ", "x", "'''", "(", "\0", "\f", "import a"]))
)
def test_own_lines_are_lines_of_the_file(pieces):
    lines = "".join(pieces).split("\n")
    assert all(lines[number - 1] == line for number, line in own_lines("".join(pieces)))


def test_what_was_handed_out_or_most_of_the_class_has_is_no_lead(tmp_path, kept):
    def student(label, own):
        files = {"bigram.th": own, "given.th": "another starter's", "given.py": OTHER, "tcn.th": own}
        write_download(tmp_path / label, {name: text.encode() for name, text in files.items()})
        kept[label] = traits_of({name: tmp_path / label / name for name in files}, Starter(weights=("bigram.th",)))
        return Source(label, label)

    leads = find_leads([student(label, label[0]) for label in ("a", "b", "c", "d", "d2")], [], None, kept.get)
    assert leads.identical == [("weights (tcn.th)", [Source("d", "d"), Source("d2", "d2")])] and not leads.pairs
