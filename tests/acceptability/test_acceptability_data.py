"""Tables of labelled sentences, as the homework and the judge each read them."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.assignments.acceptability import data as judge
from homework.acceptability.corpus import read_examples, read_split, tokenize
from homework.common.errors import UserError
from seqlab.data import DataError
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
}
READERS = pytest.mark.parametrize("read", [read_examples, judge.read_table])


def saved(folder, text, name="dev.tsv"):
    (folder / name).write_bytes(text.encode())
    return folder / name


@READERS
@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it(read, form, tmp_path):
    assert read(saved(tmp_path, SAVED[form])) == ROWS


@READERS
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "src\tyes\t\tFine.\n", "dev.tsv, line 4: the label must be 0 or 1, not 'yes'"),
        ("src\t2\t\tFine.\n" + CLEAN, "dev.tsv, line 1: the label must be 0 or 1"),
        ("src\t\t\tFine.\n" + CLEAN, "dev.tsv, line 1: the label must be 0 or 1, not ''"),
        (CLEAN + "src\t1\n", "line 4: this row has 2 columns"),
        (CLEAN + f"src\t1\t\t{'a' * 2001}\n", "line 4: a sentence must have 1 to 2000"),
        ("label\tsentence\n", "a header and no sentences"),
        ("\n\n", "holds no sentences"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(read, text, cause, tmp_path):
    with pytest.raises((UserError, DataError), match=cause):
        read(saved(tmp_path, text))


def test_both_dev_files_of_the_tokenized_copy_are_pooled(tmp_path):
    for copy, text in (("tokenized", CLEAN), ("raw", CLEAN.upper())):
        (tmp_path / copy).mkdir()
        for name in ("in_domain_dev.tsv", "out_of_domain_dev.tsv", "in_domain_train.tsv"):
            saved(tmp_path / copy, text, name)
    assert read_split(tmp_path, "dev") == list(zip(*judge.read_validation(tmp_path), strict=True)) == 2 * ROWS
    assert list(judge.public_files(tmp_path)) == ["tokenized/in_domain_train.tsv"]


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
