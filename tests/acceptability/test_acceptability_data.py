"""Tables of labelled sentences."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.assignments.acceptability import data as judge
from homework.acceptability.corpus import read_split, tokenize
from seqlab.data import DataError
from seqlab.data.acceptability import read_table
from tests.overlays import ROOT

ROWS = [("The café, we think, is shut.", 1), ("Him likes it.", 0), ("It's late.", 1)]
CLEAN = "".join(f"src\t{label}\t{'' if label else '*'}\t{sentence}\n" for sentence, label in ROWS)
SAVED = {
    "clean": CLEAN,
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\t\t\t\n\n"),
    "a header under a title": "Judgements\nSource\tLabel\tMark\tSentence\n" + CLEAN,
    "a stray quote": CLEAN.replace("Him", '"Him'),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "commas": "text,label\n" + "".join(f'"{sentence}",{label}\n' for sentence, label in ROWS),
    "semicolons and decimal commas": "".join(f"{label},0;{sentence}\n" for sentence, label in ROWS),
    "ids first": "".join(f"{id}\t{label}\t{sentence}\n" for id, (sentence, label) in enumerate(ROWS)),
    "the source last": "".join(f"{id}\t{label}\t{sentence}\tbook\n" for id, (sentence, label) in enumerate(ROWS)),
    "no-break spaces": CLEAN.replace("likes it", "likes\u00a0it"),
    "quotes with no space": CLEAN.replace("Him likes it", 'Him"likes"it'),
}


def saved(folder, text, name="dev.tsv"):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it(form, tmp_path):
    assert read_table(saved(tmp_path, SAVED[form])) == ROWS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "src\tyes\t\tFine.\n", "dev.tsv, line 4: the label must be 0 or 1, not 'yes'"),
        ("src\t2\t\tFine.\n" + CLEAN, "dev.tsv, line 1: the label must be 0 or 1"),
        ("src\t\t\tFine.\n" + CLEAN, "dev.tsv, line 1: the label must be 0 or 1, not ''"),
        (CLEAN + "src\t1\n", "line 4: this row has 2 columns"),
        (CLEAN + f"src\t1\t\t{'a' * 2001}\n", "line 4: a sentence must have 1 to 2000"),
        ("1\t1001\n0\t1002\n", "no column holds a sentence"),
        ("label\ttext\n1\t1001\n0\t1002\n", "column 2 should hold the sentences"),
        ("1\t0\tIt is.\n0\t0\tIs it.\n", "columns 1 and 2 each hold a label"),
        ("1\tIt is.\tBook one\n", "columns 2 and 3 each hold a sentence"),
        ("src\t1\t\t\nsrc\t0\t*\t\n", "no column holds a sentence"),
        ("label\tsentence\n", "a header and no sentences"),
        ("\n\n", "holds no sentences"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(text, cause, tmp_path):
    with pytest.raises(DataError, match=cause):
        read_table(saved(tmp_path, text))


def test_both_dev_files_of_the_tokenized_copy_are_pooled(tmp_path):
    for copy, text in (("tokenized", CLEAN), ("raw", CLEAN.upper())):
        (tmp_path / copy).mkdir()
        for name in ("in_domain_dev.tsv", "out_of_domain_dev.tsv", "in_domain_train.tsv"):
            saved(tmp_path / copy, text, name)
    assert read_split(tmp_path, "dev") == judge.read_validation(tmp_path) == 2 * ROWS
    assert list(judge.public_files(tmp_path)) == ["tokenized/in_domain_train.tsv"]


def test_a_file_is_never_in_both_splits(tmp_path):
    saved(tmp_path, CLEAN, "train_and_dev.tsv")
    with pytest.raises(DataError, match="both training and validation"):
        read_split(tmp_path, "train")


@given(st.lists(st.sampled_from([*'01\t\n,;|"\0 ', "label", "text", "It is."]), max_size=12))
def test_any_text_gives_examples_or_one_line(tmp_path, pieces):
    try:
        examples = read_table(saved(tmp_path, "".join(pieces)))
    except DataError as error:
        assert "dev.tsv" in str(error) and "\n" not in str(error)
    else:
        assert examples and all(sentence and label in (0, 1) for sentence, label in examples)


def test_tokenize():
    assert tokenize('"I can’t," said 3.5 well-known MEN.') == [
        "i",
        "ca",
        "n't",
        ",",
        "said",
        "3.5",
        "well-known",
        "men",
        ".",
    ]


@given(st.lists(st.sampled_from(["I", "can't", "it's", "a-b", " ", ".", ",", '"', "É", "1"]), max_size=8))
def test_text_that_is_split_already_is_left_as_it_is(pieces):
    words = tokenize(" ".join(pieces))
    assert tokenize(" ".join(words)) == words


def test_no_built_in_validation_sentence_is_trained_on():
    folder = ROOT / "data/acceptability"
    seen = {sentence for sentence, _ in read_split(folder, "train")}
    seen |= set((folder / "text.txt").read_text(encoding="utf-8").splitlines())
    validation = read_split(folder, "dev")
    assert not seen & {sentence for sentence, label in validation if label}
    assert 0.6 < sum(label for _, label in validation) / len(validation) < 0.73
