"""The reader of running text."""

from collections import Counter
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.assignments.charrnn.data import recognises
from seqlab.data import DataError
from seqlab.data.charrnn import Corpus, chunks, make_vocab

TEXT = 'Ann:\n"Déjà vu," she said.\n\nBob:\nIt\'s "the same; again.\n' * 5


def corpus_of(folder, text, name="text.txt"):
    (folder / name).write_bytes(text.encode())
    return Corpus(folder)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        f"\n\n{TEXT}\n\n",
        TEXT.rstrip(),
        TEXT.replace(" ", "\xa0"),
        TEXT.replace("\n", " \t\n") + "  \n",
    ],
)
def test_a_text_as_people_save_it(tmp_path, saved):
    (tmp_path / "._text.txt").write_bytes(b"\xff\x00")
    corpus = corpus_of(tmp_path, saved, "Text.TXT")
    assert corpus.training + "".join(corpus.pieces) == TEXT
    assert len(corpus.training) == len(TEXT) * 9 // 10


@given(st.lists(st.text("ab\né", min_size=1, max_size=60).map(lambda text: f"<{text}>" * 40), min_size=1, max_size=3))
def test_no_character_is_lost_and_no_two_files_run_together(tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("texts")
    for number, text in enumerate(texts):
        corpus = corpus_of(folder, text, f"{number}.txt")
    assert corpus.training + "".join(corpus.pieces) == "\n".join(texts) + "\n"


def test_a_readme_and_a_licence_are_not_text(tmp_path):
    for name in ("README.txt", "license.txt"):
        (tmp_path / name).write_text("Do not copy. " * 20, encoding="utf-8")
    (tmp_path / "old.txt").mkdir()
    corpus = corpus_of(tmp_path, TEXT, "a_readme_story.txt")
    assert corpus.training + "".join(corpus.pieces) == TEXT


def test_of_a_gutenberg_file_only_the_book_is_text(tmp_path):
    start, end = (f"*** {edge} OF THE PROJECT GUTENBERG EBOOK ANN\nAND BOB ***" for edge in ("START", "END"))
    corpus = corpus_of(tmp_path, f"Title: Ann and Bob\n\n{start}\n\n{TEXT}\n{end}\n\n" + "Terms of use. " * 50)
    assert corpus.training + "".join(corpus.pieces) == TEXT


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_refused(tmp_path, encoding):
    (tmp_path / "text.txt").write_bytes((TEXT if encoding == "cp1252" else "plain " * 50).encode(encoding))
    with pytest.raises(DataError, match="not UTF-8"):
        _ = Corpus(tmp_path).pieces


@pytest.mark.parametrize("spelling", [str.lower, str.capitalize, str.upper])
def test_a_named_validation_text(tmp_path, spelling):
    (tmp_path / spelling("valid.txt")).write_text("v" * 300, encoding="utf-8")
    corpus = corpus_of(tmp_path, TEXT, spelling("train.txt"))
    assert corpus.training == TEXT
    assert corpus.pieces == ["v" * 256, "v" * 44 + "\n"]


def test_a_long_text_is_scored_on_evenly_spaced_pieces(tmp_path):
    pieces = corpus_of(tmp_path, "".join(f"{number:07}\n" for number in range(700_000))).pieces
    assert 500 < len(pieces) <= 1000
    assert pieces[0].startswith("0630000") and pieces[-1].startswith("0699")


@given(st.integers(1, 179))
def test_chunks_are_whole_and_never_hold_validation_text(tmp_path_factory, chunk_len):
    corpus = corpus_of(tmp_path_factory.mktemp("text"), "".join(map(chr, range(0x100, 0x100 + 199))))
    for chunk in islice(chunks([corpus], chunk_len), 200):
        assert len(chunk) == chunk_len + 1
        assert chunk in corpus.training


def test_limits(tmp_path, monkeypatch):
    with pytest.raises(DataError, match="different characters"):
        make_vocab("a", Counter(map(chr, range(0x4E00, 0x4E00 + 5000))))
    monkeypatch.setattr("seqlab.data.charrnn.MAX_BYTES", 200)
    with pytest.raises(DataError, match="use a part"):
        _ = corpus_of(tmp_path, TEXT).pieces


@pytest.mark.parametrize(
    ("files", "recognised"),
    [
        ({"novel.txt": "\tA paragraph.\n\tAnother.\n", "targets.json": "{}"}, True),
        ({"spa.txt": "Go.\tVe.\nHi.\tHola.\n"}, False),
        ({"train.txt": TEXT, "valid.txt": TEXT}, False),
        ({"vectors.txt": "a 1 2\n", "concept_descriptions.tok": "a b\n"}, False),
    ],
)
def test_the_grader_claims_only_a_plain_text(tmp_path, files, recognised):
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    assert recognises(tmp_path) == recognised
