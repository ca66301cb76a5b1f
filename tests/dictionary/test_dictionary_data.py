import json
import socket
import sys
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from grader import assignments
from grader.assignments.dictionary import builtin, embeddings, staff
from grader.assignments.dictionary.prepare import prepare
from grader.datasets.folders import locate
from homework.dictionary.examples import words_of
from homework.dictionary.vectors import load_vectors
from seqlab.data import DataError
from seqlab.data.dictionary import Table, read_pairs, read_sentence_model, words_in

PREPARE = ("-m", "grader.assignments.dictionary.prepare")


def quietly(items, title):
    return items


def saved(folder, contents):
    (folder / "file").write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return folder / "file"


@pytest.mark.parametrize(
    "text",
    [
        "fawn a young deer\nice-cream one's cold treat",
        "\ufeffFawn\tA young deer.\r\n\r\nICE-CREAM\tOne’s cold treat\r\n",
        'Animals\n# my own list\n"fawn","a young, deer"\n,,\nice-cream, one\'s (cold) treat\n',
        "  fawn: a young FAWN deer \nice-cream - one's cold treat\n",
        "My words\nword definition\nfawn a young\u00a0deer\nice-cream one's\u2003cold treat",
        "1. fawn a young deer\n2. ice-cream one's cold treat",
        "17\tfawn\ta young deer\n230\tice-cream\tone's cold treat",
        "My words\n\nWord;Definition\nfawn;a young deer\nice-cream;one's cold; treat",
        "definition,word\na young deer,fawn\none's cold treat,ice-cream",
        "id,word,kind,gloss,source\n1,fawn,noun,a young deer,me\n2,ice-cream,noun,one's cold treat,you",
    ],
)
def test_pairs_as_people_save_them(tmp_path, text):
    assert read_pairs(saved(tmp_path, text)) == [("fawn", "a young deer"), ("ice-cream", "one's cold treat")]


def test_a_head_word_of_two_words_stays_whole(tmp_path):
    assert read_pairs(saved(tmp_path, "ice cream\ta cold treat\nfawn\ta deer"))[0] == ("ice_cream", "a cold treat")


@given(st.text("abAİ'’-#_ \t\n\r,;\"é\u03011", max_size=40))
def test_any_text_gives_the_words_that_the_model_reads_or_one_line(tmp_path, text):
    assert words_in(text) == words_of(text)
    try:
        pairs = read_pairs(saved(tmp_path, text))
    except DataError as error:
        assert "\n" not in str(error) and str(tmp_path) in str(error)
    else:
        assert all(head.split() == [head] and head not in description.split() for head, description in pairs)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("", "no line"),
        ("one\nword\n", "no line"),
        ("word,definition\n", "no line"),
        (b"caf\xe9 x", "UTF-8"),
        ("fawn\tnoun\ta young deer\nrain\tverb\tto fall", "3 columns"),
        ("a young deer\tfawn\nwater from clouds\train", "phrases in its first column"),
        ("fawn\ta young deer\nrain\twater that\nfalls from clouds", "line 3"),
    ],
)
def test_unusable_pairs_are_refused(tmp_path, contents, cause):
    with pytest.raises(DataError, match=cause):
        read_pairs(saved(tmp_path, contents))


def test_a_model_loads_as_the_oldest_transformers_allows_and_its_errors_are_passed_on(tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text("{}", encoding="utf-8")
    old = Mock(__version__="4.45.0")
    old.AutoModel.from_pretrained = lambda folder: torch.nn.Linear(1, 1).half()  # it takes no dtype
    monkeypatch.setitem(sys.modules, "transformers", old)
    assert read_sentence_model(str(tmp_path), "")[1].weight.dtype == torch.float32
    old.AutoTokenizer.from_pretrained.side_effect = TypeError("a fault of\nthe library")
    with pytest.raises(DataError, match=r"transformers 4.45.0 cannot load .*TypeError: a fault of the library"):
        read_sentence_model(str(tmp_path), "")


def test_without_transformers_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(DataError, match=r"needs transformers.*pip install"):
        read_sentence_model("any", "")


@pytest.mark.parametrize(
    "text",
    [
        "cat 1 -2.5\ndog 3e-1 4",
        "2 2\ncat 1 -2.5 \ndog 0.3 4 \n",
        "\ufeffCat\t1\t-2.5\r\n\r\ndog  .3  4\r\n",
        "cat 1 -2.5\n. . . 7 7\nCAT 9 9\ndog 0.3 4\n",
    ],
)
def test_vector_files_as_they_come(tmp_path, text):
    vectors = embeddings.read_vector_file(saved(tmp_path, text), {"cat"})
    assert list(vectors) == ["cat", "dog"]
    np.testing.assert_allclose(list(vectors.values()), [[1, -2.5], [0.3, 4]])


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("cat 1 2\ndog 1\n", "line 2: 'dog' has 1 numbers"),
        ("cat 1 2\ndog 1 2 3\n", "line 2: 'dog' has 3 numbers"),
        ("2 3\ncat 1 2\ndog 1 2\n", "line 2: .* calls for 3"),
        ("cat 1,5 2\n", "'1,5' is not a number"),
        ("cat 1 nan\n", "NaN"),
        ("cat,1,2\n", "with spaces between"),
        ("5 300\n", "no word vectors"),
        (b"1 2\ncat \x80\x3f\xff", "binary"),
    ],
)
def test_bad_vector_files_are_refused(tmp_path, contents, cause):
    with pytest.raises(DataError, match=cause):
        embeddings.read_vector_file(saved(tmp_path, contents), {"cat"})


@given(st.lists(st.lists(st.floats(-1e6, 1e6, width=32), min_size=3, max_size=3), min_size=1), st.booleans())
def test_vector_files_round_trip(tmp_path, rows, header):
    lines = [f"{len(rows)} 3"] * header + [f"w{i} {' '.join(map(repr, row))}" for i, row in enumerate(rows)]
    vectors = embeddings.read_vector_file(saved(tmp_path, "\n".join(lines)), ())
    assert [vector.tolist() for vector in vectors.values()] == rows


def test_of_a_long_file_only_wanted_and_everyday_words_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(embeddings, "EVERYDAY_ROWS", 1)
    assert list(embeddings.read_vector_file(saved(tmp_path, "a 1 2\nb 1 2\nc 1 2"), {"c"})) == ["a", "c"]


@pytest.mark.parametrize(("stored", "used"), [((18_000, 600), (990, 600)), ((18_000, 900), (18_000, 900))])
def test_only_the_first_built_in_targets_are_renewed(tmp_path, stored, used):
    (tmp_path / "valid.tok").write_text("fawn a young deer", encoding="utf-8")
    ramp = dict(zip(("zero", "full"), stored, strict=True))
    (tmp_path / "targets.json").write_text(json.dumps({"median_rank": ramp}), encoding="utf-8")
    assert locate(assignments.load("dictionary"), tmp_path).targets() == {"median_rank": used}


def test_the_baseline_sees_past_common_words(tmp_path):
    """The plain mean would follow "the", which points at the wrong word."""
    vectors, counts = np.array([[1, 0], [0, 1], [1, 0], [0, 9]], np.float16), np.array([0, 0, 1, 9999], np.int32)
    Table(["fawn", "car", "deer", "the"], vectors, counts, 2).save(tmp_path / "vectors.npz")
    (tmp_path / "valid.tok").write_text("fawn the deers", encoding="utf-8")
    assert staff.baseline(tmp_path) == {"median_rank": 1}


def test_the_table_is_centred_with_its_head_words_first(tiny):
    judge, student = Table.load(tiny / "vectors.npz"), load_vectors(tiny / "vectors.npz")
    assert judge.words == student.words and np.array_equal(judge.vectors, student.vectors)
    assert set(judge.words[: judge.heads]) == {pair.head for pair in read_pairs(tiny / "train.tok")}
    assert student.vectors[: student.heads].mean(0).abs().max() < 1e-3
    assert student.counts[student.rows["red"]] == 10


def test_prepare_loses_nothing_and_leaves_nothing_half_made(tiny, tmp_path, monkeypatch):
    with pytest.raises(DataError, match="there already"):
        prepare(tiny, None, [], quietly)
    (tmp_path / "train.tok").write_text("a b\n", encoding="utf-8")
    with pytest.raises(DataError, match="--pairs"):
        prepare(tmp_path, None, [], quietly)
    with pytest.raises(DataError, match="1 of the head words"):
        prepare(tmp_path / "new", tiny / "glove.txt", [tmp_path / "train.tok"], quietly)

    def interrupted(table, path):
        path.write_bytes(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(Table, "save", interrupted)
    with pytest.raises(KeyboardInterrupt):
        prepare(tmp_path / "new", tiny / "glove.txt", [tiny / "train.tok"], quietly)
    assert [path.name for path in tmp_path.iterdir()] == ["train.tok"]


def test_an_unreachable_hub_gets_one_line_with_the_cure(tiny, tmp_path, python):
    with socket.socket() as deaf:  # ours, and not listening
        deaf.bind(("127.0.0.1", 0))
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}", "HF_HOME": str(tmp_path / "cache")}
        done = python(*PREPARE, tmp_path / "new", "--pairs", tiny / "train.tok", NO_PROXY="127.0.0.1", **hub)
    assert done.returncode == 2 and done.stderr.count("\n") == 1, done.stderr
    assert "huggingface.co" in done.stderr and "--embeddings_path" in done.stderr
    assert not (tmp_path / "new").exists()


@pytest.mark.slow
def test_wordnet_is_split_by_definition(tmp_path):
    pairs, counts = builtin.write_definitions(tmp_path)
    training, held_out = (read_pairs(tmp_path / name) for name in ("train.tok", "valid.tok"))
    assert (len(training), len(held_out), len({pair.head for pair in pairs})) == (113_497, 1118, 63_711)
    assert ("fawn", "a young deer") in training and counts["dog"] > counts["fawn"]
    written = [
        {line.split(" ", 1)[1] for line in (tmp_path / name).read_text(encoding="utf-8").splitlines()}
        for name in ("train.tok", "valid.tok")
    ]
    assert written[0].isdisjoint(written[1]) and not any('"' in line for line in written[0])
