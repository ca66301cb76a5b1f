"""Whatever a data file holds, the judge and the homework read it alike, or each refuses it in one line."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.assignments.acceptability.data import read_table
from grader.assignments.charrnn.data import read_pieces
from grader.assignments.dictionary.embeddings import read_vector_file
from grader.assignments.dictionary.pairs import read_pairs
from grader.assignments.language.data import read_windows
from grader.assignments.names.data import read_list
from grader.assignments.translation.data import read_validation
from homework.acceptability.corpus import read_examples as read_judgements
from homework.charrnn.corpus import Corpus
from homework.common.errors import UserError
from homework.dictionary.examples import read_examples as read_definitions
from homework.names.data import read_names
from homework.translation.corpus import read_corpus
from homework.utils import SpeechDataset
from seqlab.data import DataError

WORDS = ["0", "1", "1,0", "nan", "1e99", "²", "Li", "é", "e\u0301", "李", "name", "label", "text", "Spanish", "English"]
MARKS = [*" \t\n\r,;|\"'#.\0\x0c\x85\ufeff\u00a0’“", "\r\n", "We the people. " * 20]
CELLS = st.lists(st.sampled_from(WORDS + MARKS), max_size=3).map("".join)
ROWS = st.lists(st.lists(CELLS | st.sampled_from(WORDS), min_size=1, max_size=4), max_size=5)
TABLES = st.builds(lambda rows, mark: "\n".join(map(mark.join, rows)).encode(), ROWS, st.sampled_from("\t,; "))


def windows(path):
    corpus = read_windows(path)
    return [(2 * corpus.text)[start : start + 250] for start in corpus.starts]


READERS = {
    "language": (windows, lambda path: list(SpeechDataset(path))),
    "names": (read_list, read_names),
    "acceptability": (read_table, read_judgements),
    "charrnn": (lambda path: read_pieces(path.parent), lambda path: Corpus(path.parent).pieces),
    "translation": (lambda path: read_validation(path.parent), lambda path: read_corpus(path.parent)[1]),
    "dictionary": (read_pairs, read_definitions),
}


def outcome(read, path):
    try:
        return read(path)
    except (DataError, UserError) as error:
        assert "\n" not in str(error) and str(path.parent) in str(error)
        return "refused"


@pytest.mark.parametrize("name", READERS)
@settings(max_examples=4 * settings().max_examples)
@given(contents=TABLES | st.binary(max_size=20))
def test_both_sides_agree(name, contents, tmp_path):
    (path := tmp_path / "data.txt").write_bytes(contents)
    judge, homework = (outcome(read, path) for read in READERS[name])
    assert judge == homework


@pytest.mark.parametrize("name", READERS)
def test_decomposed_accents_read_like_composed_ones(name, tmp_path):
    results = []
    for accented in ("é", "e\u0301"):
        first = {"acceptability": "1\t", "translation": "coffee\t"}.get(name, "")
        (path := tmp_path / "data.txt").write_bytes(60 * f"{first}Un caf{accented} noir.\n".encode())
        results.append(READERS[name][0](path))
    assert results[0] == results[1]


@settings(max_examples=4 * settings().max_examples)
@given(TABLES | st.binary(max_size=20))
def test_any_vector_file_gives_one_width_or_one_line(tmp_path, contents):
    (path := tmp_path / "vectors.txt").write_bytes(contents)
    vectors = outcome(lambda each: read_vector_file(each, WORDS), path)
    assert vectors == "refused" or len({len(vector) for vector in vectors.values()}) == 1
