"""Whatever a data file holds, its reader gives an answer, or refuses it in one line that names the file."""

import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.assignments.dictionary.embeddings import read_vector_file
from homework.utils import SpeechDataset
from seqlab.data import DataError, acceptability, charrnn, dictionary, language, names, translation

WORDS = ["0", "1", "1,0", "nan", "1e99", "²", "Li", "é", "e\u0301", "李", "name", "label", "text", "Spanish", "English"]
MARKS = [*" \t\n\r,;|\"'#.\0\x0c\x85\ufeff\u00a0’“", "\r\n", "We the people. " * 20]
CELLS = st.lists(st.sampled_from(WORDS + MARKS), max_size=3).map("".join)
ROWS = st.lists(st.lists(CELLS | st.sampled_from(WORDS), min_size=1, max_size=4), max_size=5)
TABLES = st.builds(lambda rows, mark: "\n".join(map(mark.join, rows)).encode(), ROWS, st.sampled_from("\t,; "))


READERS = {
    "language": lambda path: list(language.read_speech(path)),
    "names": names.read_names,
    "acceptability": acceptability.read_table,
    "charrnn": lambda path: charrnn.Corpus(path.parent).pieces,
    "translation": lambda path: translation.read_validation(path.parent),
    "dictionary": dictionary.read_pairs,
}


def outcome(read, path):
    try:
        return read(path)
    except DataError as error:
        assert "\n" not in str(error) and str(path.parent) in str(error)
        return "refused"


@pytest.mark.parametrize("name", READERS)
@settings(max_examples=2 * settings().max_examples)
@given(contents=TABLES | st.binary(max_size=20))
def test_a_bom_and_windows_line_endings_change_nothing(name, contents, tmp_path):
    plain = contents.replace(b"\r", b"").replace(codecs.BOM_UTF8, b"")
    results = []
    for saved in (plain, codecs.BOM_UTF8 + plain.replace(b"\n", b"\r\n")):
        (path := tmp_path / "data.txt").write_bytes(saved)
        results.append(outcome(READERS[name], path))
    assert results[0] == results[1]


@given(TABLES)
def test_the_courses_speech_dataset_gives_the_readers_windows(tmp_path, contents):
    (path := tmp_path / "data.txt").write_bytes(contents + b"We the people. " * 20)
    assert list(SpeechDataset(path)) == READERS["language"](path)


@pytest.mark.parametrize("name", READERS)
def test_decomposed_accents_read_like_composed_ones(name, tmp_path):
    results = []
    for accented in ("é", "e\u0301"):
        first = {"acceptability": "1\t", "translation": "coffee\t"}.get(name, "")
        (path := tmp_path / "data.txt").write_bytes(60 * f"{first}Un caf{accented} noir.\n".encode())
        results.append(READERS[name](path))
    assert results[0] == results[1]


@settings(max_examples=4 * settings().max_examples)
@given(TABLES | st.binary(max_size=20))
def test_any_vector_file_gives_one_width_or_one_line(tmp_path, contents):
    (path := tmp_path / "vectors.txt").write_bytes(contents)
    vectors = outcome(lambda each: read_vector_file(each, WORDS), path)
    assert vectors == "refused" or len({len(vector) for vector in vectors.values()}) == 1
